package blob

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"sync/atomic"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	awsconfig "github.com/aws/aws-sdk-go-v2/config"
	"github.com/aws/aws-sdk-go-v2/feature/s3/transfermanager"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/smithy-go"
	"github.com/aws/smithy-go/logging"
	smithyhttp "github.com/aws/smithy-go/transport/http"
)

const (
	s3Credentials = "the credentials (AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, AWS_PROFILE, or the machine's role)"
	// s3AbortTime is how long a failed upload may take to remove its parts, which are billed until then.
	s3AbortTime = 10 * time.Second
)

// s3Bucket is a bucket of Amazon S3 or a store that speaks its protocol. An object's version is its ETag.
type s3Bucket struct {
	client *s3.Client
	name   *string
	// conditional records that the store is known to obey conditions.
	conditional atomic.Bool
}

func connectS3(ctx context.Context, name string) (bucket, error) {
	settings, err := awsconfig.LoadDefaultConfig(ctx, awsconfig.WithDefaultRegion("us-east-1"), awsconfig.WithLogger(logging.Nop{}))
	if err == nil {
		_, err = settings.Credentials.Retrieve(ctx)
	}
	if err != nil {
		return nil, fmt.Errorf("check %s: %w", s3Credentials, err)
	}
	b := &s3Bucket{name: &name}
	b.client = s3.NewFromConfig(settings, func(options *s3.Options) {
		options.Retryer = aws.NopRetryer{}
		options.UsePathStyle = options.BaseEndpoint != nil
		b.conditional.Store(options.BaseEndpoint == nil)
		if options.BaseEndpoint != nil {
			// Other stores than Amazon's may ignore or refuse its newer checksums, and they all know Content-MD5.
			options.RequestChecksumCalculation = aws.RequestChecksumCalculationWhenRequired
			options.APIOptions = append(options.APIOptions, smithyhttp.AddContentChecksumMiddleware)
		}
	})
	return b, nil
}

func s3Error(err error) error {
	response, answered := errors.AsType[*smithyhttp.ResponseError](err)
	if !answered {
		return err
	}
	answer, understood := errors.AsType[smithy.APIError](err)
	if !understood {
		return response.Err
	}
	region := response.Response.Header.Get("X-Amz-Bucket-Region")
	switch code, status := answer.ErrorCode(), response.HTTPStatusCode(); {
	case code == "NoSuchBucket":
		return errNoBucket
	case code == "SlowDown":
		return errThrottled
	case code == "RequestTimeout" || code == "InternalError" || code == "BadDigest":
		return answer
	case region != "" && (status == http.StatusMovedPermanently || code == "AuthorizationHeaderMalformed"):
		return refusal{fmt.Errorf("the bucket is in another region: set AWS_REGION=%s", region)}
	default:
		return classify(status, code+": "+answer.ErrorMessage(), s3Credentials)
	}
}

func s3Object(key string, size *int64, modified *time.Time, etag *string) object {
	return object{File{Name: key, Size: aws.ToInt64(size), Modified: aws.ToTime(modified)}, aws.ToString(etag)}
}

func (b *s3Bucket) stat(ctx context.Context, key string) (object, error) {
	head, err := b.client.HeadObject(ctx, &s3.HeadObjectInput{Bucket: b.name, Key: &key})
	if err != nil {
		return object{}, s3Error(err)
	}
	return s3Object(key, head.ContentLength, head.LastModified, head.ETag), nil
}

func (b *s3Bucket) get(ctx context.Context, key string) (io.ReadCloser, string, error) {
	got, err := b.client.GetObject(ctx, &s3.GetObjectInput{Bucket: b.name, Key: &key})
	if err != nil {
		return nil, "", s3Error(err)
	}
	return got.Body, aws.ToString(got.ETag), nil
}

func (b *s3Bucket) list(ctx context.Context, prefix string, found func(object)) error {
	pages := s3.NewListObjectsV2Paginator(b.client, &s3.ListObjectsV2Input{Bucket: b.name, Prefix: &prefix})
	for pages.HasMorePages() {
		page, err := pages.NextPage(ctx)
		if err != nil {
			return s3Error(err)
		}
		for _, entry := range page.Contents {
			found(s3Object(aws.ToString(entry.Key), entry.Size, entry.LastModified, entry.ETag))
		}
	}
	return nil
}

func (b *s3Bucket) put(ctx context.Context, key string, body io.ReadSeeker) error {
	uploader := transfermanager.New(b.client, func(options *transfermanager.Options) {
		options.FailTimeout, options.RequestChecksumCalculation = s3AbortTime, b.client.Options().RequestChecksumCalculation
	})
	_, err := uploader.UploadObject(ctx, &transfermanager.UploadObjectInput{Bucket: b.name, Key: &key, Body: body})
	return s3Error(err)
}

func (b *s3Bucket) swap(ctx context.Context, key string, data []byte, version string) error {
	if err := b.requireConditions(ctx, key+".probe"); err != nil {
		return err
	}
	return b.putIf(ctx, key, data, version)
}

// requireConditions tries a write that must fail. Some stores accept conditions and ignore them, and
// there two publishers would overwrite each other unnoticed.
func (b *s3Bucket) requireConditions(ctx context.Context, probeKey string) error {
	if b.conditional.Load() {
		return nil
	}
	err := b.putIf(ctx, probeKey, []byte("probe"), `"00000000000000000000000000000000"`)
	if err == nil {
		_ = b.delete(ctx, probeKey)
		return refusal{errors.New("the store ignores conditional writes (If-Match), which publishing needs: upgrade it, or use another")}
	}
	if !errors.Is(err, errConflict) {
		return err
	}
	b.conditional.Store(true)
	return nil
}

func (b *s3Bucket) putIf(ctx context.Context, key string, data []byte, version string) error {
	input := &s3.PutObjectInput{Bucket: b.name, Key: &key, Body: bytes.NewReader(data)}
	if version == "" {
		input.IfNoneMatch = aws.String("*")
	} else {
		input.IfMatch = &version
	}
	_, err := b.client.PutObject(ctx, input)
	if err = s3Error(err); errors.Is(err, fs.ErrNotExist) {
		return errConflict
	}
	return err
}

func (b *s3Bucket) delete(ctx context.Context, key string) error {
	_, err := b.client.DeleteObject(ctx, &s3.DeleteObjectInput{Bucket: b.name, Key: &key})
	return s3Error(err)
}
