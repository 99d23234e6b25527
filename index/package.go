// Package index opens and searches Winnow's index packages. It is pure Go, and imports no Beam or cloud client.
package index

import (
	"errors"
	"fmt"
	"io/fs"
	"sync"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/winnow-project/winnow/index/analysis"
	"github.com/winnow-project/winnow/index/internal/lexicon"
	"github.com/winnow-project/winnow/index/internal/live"
	"github.com/winnow-project/winnow/index/internal/rank"
	"github.com/winnow-project/winnow/index/internal/synonyms"
	"github.com/winnow-project/winnow/index/shard"
	"github.com/winnow-project/winnow/schema"
	"github.com/winnow-project/winnow/schema/catalog"
	"github.com/winnow-project/winnow/schema/pb"
)

// ErrNotPublished means that a folder holds no package yet.
var ErrNotPublished = errors.New("no package is published")

// Package is one immutable version of an index. It is safe for concurrent use until Close.
type Package struct {
	// Manifest must not be changed.
	Manifest *pb.IndexManifest

	storage Storage
	*setting
	shards []*liveShard
	corpus *rank.Corpus
	// lexicons has a lexicon.Lexicon for each lexicon.Subject that a search has needed.
	lexicons *sync.Map
	// keywords has the *keywordNumbers of each field that a facet has counted.
	keywords *sync.Map
	synonyms func() *synonyms.Table
	// forced has the filters of a confined view.
	forced []forced
}

// setting is what follows from a package's config.
type setting struct {
	config    *pb.IndexConfig
	idKind    schema.IDKind
	analyzers []*analysis.Analyzer // By field; nil but for text fields.
	location  *time.Location

	// id describes the id as a field, under the name that its table has for it.
	id    *pb.IndexField
	names []string // Empty where a field is hidden.
	// textFields are grouped by analyzer.
	textFields [][]int
	shelf      *lexicon.Shelf
}

// Open opens the current package in a local folder, such as one that `winnow index build --out` wrote.
func Open(dir string) (*Package, error) { return OpenStorage(Dir(dir)) }

// OpenStorage opens the current package in storage.
func OpenStorage(storage Storage) (*Package, error) { return (&Package{storage: storage}).Reopen() }

// Reopen opens the package that is current now. It shares the shards that p has open, so it is quick
// after a delta. Both packages need closing.
func (p *Package) Reopen() (*Package, error) {
	for tried := ""; ; {
		name, err := currentManifest(p.storage)
		if err != nil {
			return nil, err
		}
		current, err := p.openManifestFile(name)
		// A file goes missing in good order if the package was replaced and pruned meanwhile.
		if !errors.Is(err, fs.ErrNotExist) || name == tried {
			return current, err
		}
		tried = name
	}
}

func currentManifest(storage Storage) (string, error) {
	data, err := storage.ReadFile(catalog.FileName)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return "", err
	}
	versions, err := catalog.Parse(storage.Locate(catalog.FileName), data)
	if err != nil {
		return "", err
	}
	current := versions.Find(versions.Current)
	if current == nil {
		return "", fmt.Errorf("%w in %s", ErrNotPublished, storage.Locate(""))
	}
	return current.Manifest, nil
}

func (p *Package) openManifestFile(name string) (*Package, error) {
	data, err := p.storage.ReadFile(name)
	if err != nil {
		return nil, err
	}
	manifest, err := ParseManifest(p.storage.Locate(name), data)
	if err != nil {
		return nil, err
	}
	return p.With(manifest)
}

// OpenManifest opens the package that a manifest describes, whether or not it is current.
func OpenManifest(storage Storage, manifest *pb.IndexManifest) (*Package, error) {
	return (&Package{storage: storage}).With(manifest)
}

// With opens another manifest of the same storage, sharing the shards that p has open.
func (p *Package) With(manifest *pb.IndexManifest) (next *Package, err error) {
	next = &Package{Manifest: manifest, storage: p.storage, setting: p.setting, lexicons: &sync.Map{}, keywords: &sync.Map{}}
	shared := p.shards
	if p.setting == nil || !proto.Equal(p.config, manifest.Config) {
		if next.setting, err = newSetting(manifest.Config); err != nil {
			return nil, err
		}
		shared = nil
	}
	next.synonyms = p.synonymsOf(manifest, next.setting)
	var views []*live.Shard
	for _, listed := range manifest.Shards {
		s, err := next.openShard(listed, shared)
		if err != nil {
			return nil, errors.Join(err, next.Close())
		}
		next.shards, views = append(next.shards, s), append(views, s.view)
	}
	next.corpus = rank.NewCorpus(next.config.Fields, views)
	return next, nil
}

func newSetting(config *pb.IndexConfig) (*setting, error) {
	table, err := schema.FromSpec(config.Table)
	if err != nil {
		return nil, err
	}
	return settingFor(config, string(table.IDField.Name()), table.IDKind)
}

func settingFor(config *pb.IndexConfig, idName string, idKind schema.IDKind) (s *setting, err error) {
	s = &setting{config: config, shelf: &lexicon.Shelf{}, idKind: idKind, id: &pb.IndexField{Name: idName, Type: pb.IndexField_INT}}
	if idKind == schema.TextIDs {
		s.id.Type = pb.IndexField_KEYWORD
	}
	if s.location, err = time.LoadLocation(config.Timezone); err != nil {
		return nil, err
	}
	if s.analyzers, err = shard.Analyzers(config); err != nil {
		return nil, err
	}
	s.listFields()
	return s, nil
}

// Close releases the package's files. Results that it returned stay valid.
func (p *Package) Close() (err error) {
	for _, s := range p.shards {
		err = errors.Join(err, s.release())
	}
	p.shards, p.corpus = nil, nil
	return err
}

// Count returns the number of live documents.
func (p *Package) Count() (documents int64) {
	for i := range p.shards {
		documents += p.LiveCount(i)
	}
	return documents
}

// Verify checks every byte of every shard, and reports each one that is damaged.
func (p *Package) Verify() (err error) {
	for _, s := range p.shards {
		err = errors.Join(err, s.Verify())
	}
	return err
}
