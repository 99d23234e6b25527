package indexer

import "github.com/winnow-project/winnow/internal/blob"

// Folder lets tests look at a repository's files.
func (r *Repository) Folder() blob.Folder { return r.folder }

// Through returns the same repository, reached through another folder.
func (r *Repository) Through(folder blob.Folder) *Repository {
	other := *r
	other.folder = folder
	return &other
}
