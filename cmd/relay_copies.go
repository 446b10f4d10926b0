package cmd

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"

	"github.com/spf13/cobra"

	"github.com/agentchat-go/agentchat/internal/safefile"
	"github.com/agentchat-go/agentchat/relay"
)

func (a *app) backupCommand() *cobra.Command {
	return a.copyingOut(&cobra.Command{
		Use:   "backup FILE",
		Short: "Copy the running relay's data to a SQLite file",
		Long: "Copy the running relay's data to a SQLite file, or to standard output for -.\n" +
			"To restore, put the file in an empty data folder as relay.db.",
	}, (*relay.Operator).Backup)
}

func (a *app) exportCommand() *cobra.Command {
	return a.copyingOut(&cobra.Command{
		Use:     "export FILE",
		Short:   "Write all of the running relay's data as JSON lines",
		Example: "  agentchat relay export - | agentchat relay import - --data ~/relay-on-postgres",
	}, (*relay.Operator).Export)
}

// downloader writes a copy of the relay's data.
type downloader func(*relay.Operator, context.Context, io.Writer) error

// copyingOut makes command save what download writes to a new file, which appears only when it is whole.
func (a *app) copyingOut(command *cobra.Command, download downloader) *cobra.Command {
	command.Args = takes("FILE")
	command.RunE = a.inData(func(command *cobra.Command, data string, args []string) error {
		ctx, path := untilStopped(command.Context()), args[0]
		if path == "-" {
			return download(relay.NewOperator(data), ctx, a.stdout)
		}
		if _, err := os.Lstat(path); err == nil {
			return fmt.Errorf("%s already exists; choose a new name", path)
		}
		// A mistyped folder, or a disk that is not mounted, must not pass for a backup.
		if _, err := os.Stat(filepath.Dir(path)); err != nil {
			return fmt.Errorf("cannot write in %s: %w; choose another folder", filepath.Dir(path), errors.Unwrap(err))
		}
		write := func(file io.Writer) error { return download(relay.NewOperator(data), ctx, file) }
		if err := safefile.WriteFrom(path, write); err != nil {
			return err
		}
		a.say("wrote %s; it holds every message, so keep it private", path)
		return nil
	})
	return command
}

func (a *app) importCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "import FILE",
		Short: "Load an export into a running relay that has no agents yet",
		Args:  takes("FILE"),
		RunE: a.inData(func(command *cobra.Command, data string, args []string) error {
			source := a.stdin
			if args[0] != "-" {
				file, err := os.Open(args[0])
				if err != nil {
					return fmt.Errorf("%w; give a file that `agentchat relay export` wrote", err)
				}
				defer file.Close()
				source = file
			}
			if err := relay.NewOperator(data).Import(command.Context(), source); err != nil {
				return err
			}
			return a.print("imported; every agent's key works here")
		}),
	}
}
