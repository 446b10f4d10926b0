package store

import (
	"context"
	"database/sql"
	"embed"
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strings"

	"github.com/pressly/goose/v3"
)

// Migrations in common run on both databases. The numbers are one series.
//
//go:embed migrations
var migrations embed.FS

// dialectFS shows the common migrations and one database's own as one folder.
type dialectFS string

func (d dialectFS) Open(name string) (fs.File, error) {
	if f, err := migrations.Open(path.Join("migrations", string(d), name)); err == nil {
		return f, nil
	}
	return migrations.Open(path.Join("migrations/common", name))
}

func (d dialectFS) ReadDir(string) ([]fs.DirEntry, error) {
	common, err := migrations.ReadDir("migrations/common")
	if err != nil {
		return nil, err
	}
	own, err := migrations.ReadDir(path.Join("migrations", string(d)))
	all := slices.Concat(common, own)
	slices.SortFunc(all, func(a, b fs.DirEntry) int { return strings.Compare(a.Name(), b.Name()) }) // the last is taken for the newest
	return all, err
}

// migrate brings the schema up to date, and refuses one that is ahead of it.
func migrate(ctx context.Context, db *sql.DB, dialect goose.Dialect, folder string, options ...goose.ProviderOption) error {
	provider, err := goose.NewProvider(dialect, db, dialectFS(folder),
		append(options, goose.WithDisableGlobalRegistry(true))...)
	if err != nil {
		return err
	}
	current, err := provider.GetDBVersion(ctx)
	if err != nil {
		return err
	}
	sources := provider.ListSources()
	if known := sources[len(sources)-1].Version; current > known {
		return fmt.Errorf("the database was %w (schema %d; this one knows %d)", ErrNewer, current, known)
	}
	_, err = provider.Up(ctx)
	return err
}

func (tx *Tx) schemaVersion() int64 {
	return value[int64](tx, `SELECT max(version_id) FROM goose_db_version`)
}
