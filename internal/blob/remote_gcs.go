package blob

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"strconv"

	"cloud.google.com/go/storage"
	"google.golang.org/api/googleapi"
	"google.golang.org/api/iterator"
)

const gcsCredentials = "the credentials (GOOGLE_APPLICATION_CREDENTIALS, or `gcloud auth application-default login`)"

// gcsBucket is a Google Cloud Storage bucket. An object's version is its generation.
type gcsBucket struct{ handle *storage.BucketHandle }

func connectGCS(ctx context.Context, name string) (bucket, error) {
	client, err := storage.NewClient(ctx, storage.WithJSONReads())
	if err != nil {
		return nil, fmt.Errorf("check %s: %w", gcsCredentials, err)
	}
	client.SetRetry(storage.WithPolicy(storage.RetryNever))
	return gcsBucket{client.Bucket(name)}, nil
}

func gcsError(err error) error {
	switch {
	case errors.Is(err, storage.ErrBucketNotExist):
		return errNoBucket
	case errors.Is(err, storage.ErrObjectNotExist):
		return fs.ErrNotExist
	}
	if answer, ok := errors.AsType[*googleapi.Error](err); ok {
		return classify(answer.Code, cmp.Or(answer.Message, http.StatusText(answer.Code)), gcsCredentials)
	}
	return err
}

func gcsObject(attrs *storage.ObjectAttrs) object {
	return object{File{Name: attrs.Name, Size: attrs.Size, Modified: attrs.Updated}, strconv.FormatInt(attrs.Generation, 10)}
}

func (b gcsBucket) stat(ctx context.Context, key string) (object, error) {
	attrs, err := b.handle.Object(key).Attrs(ctx)
	if err != nil {
		return object{}, gcsError(err)
	}
	return gcsObject(attrs), nil
}

func (b gcsBucket) get(ctx context.Context, key string) (io.ReadCloser, string, error) {
	reader, err := b.handle.Object(key).NewReader(ctx)
	if err != nil {
		return nil, "", gcsError(err)
	}
	return reader, strconv.FormatInt(reader.Attrs.Generation, 10), nil
}

func (b gcsBucket) list(ctx context.Context, prefix string, found func(object)) error {
	objects := b.handle.Objects(ctx, &storage.Query{Prefix: prefix, Projection: storage.ProjectionNoACL})
	for {
		attrs, err := objects.Next()
		if errors.Is(err, iterator.Done) {
			return nil
		} else if err != nil {
			return gcsError(err)
		}
		found(gcsObject(attrs))
	}
}

func (b gcsBucket) put(ctx context.Context, key string, body io.ReadSeeker) error {
	return gcsUpload(ctx, b.handle.Object(key), body)
}

func (b gcsBucket) swap(ctx context.Context, key string, data []byte, version string) error {
	generation, err := strconv.ParseInt(cmp.Or(version, "0"), 10, 64)
	if err != nil {
		return err
	}
	conditions := storage.Conditions{GenerationMatch: generation, DoesNotExist: version == ""}
	return gcsUpload(ctx, b.handle.Object(key).If(conditions), bytes.NewReader(data))
}

func gcsUpload(ctx context.Context, target *storage.ObjectHandle, body io.Reader) error {
	ctx, abandon := context.WithCancel(ctx)
	defer abandon()
	writer := target.NewWriter(ctx)
	writer.ContentType = "application/octet-stream"
	writer.ChunkSize = 0 // One request, with no buffer: a retry reads body again.
	_, err := io.Copy(writer, body)
	if err == nil {
		err = writer.Close()
	}
	if err = gcsError(err); errors.Is(err, fs.ErrNotExist) {
		return errNoBucket
	}
	return err
}

func (b gcsBucket) delete(ctx context.Context, key string) error {
	return gcsError(b.handle.Object(key).Delete(ctx))
}
