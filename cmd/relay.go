package cmd

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"os"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/agentchat-go/agentchat/internal/keyfolders"
	"github.com/agentchat-go/agentchat/internal/paths"
	"github.com/agentchat-go/agentchat/relay"
	"github.com/agentchat-go/agentchat/relay/rules"
)

func (a *app) relayCommand() *cobra.Command {
	command := parent("relay", "Run and manage a relay of your own",
		a.relayServeCommand(), a.dashboardCommand(), a.addAgentCommand(), a.agentsCommand(),
		a.signUpsCommand(), a.rotateKeyCommand(), a.removeAgentCommand(),
		a.makeCertCommand(), a.backupCommand(), a.exportCommand(), a.importCommand())
	command.Example = `  agentchat relay serve
  agentchat relay add-agent ada --login ~/.agentchat`
	command.PersistentFlags().String("data", "",
		"the relay's `folder` (default $AGENTCHAT_RELAY_DATA, else ~/.agentchat-relay)")
	return command
}

// inData adapts the action of a command that works on the relay's data folder.
func (a *app) inData(action func(command *cobra.Command, data string, args []string) error) commandAction {
	return func(command *cobra.Command, args []string) error {
		if command.Flags().Changed("as") {
			return usageError(command, "--as names an agent, and this command acts on the relay's folder")
		}
		if a.homeFlag != "" {
			return usageError(command, "--home names an agent's folder, and a relay's is named by --data")
		}
		data, err := paths.RelayData(command.Flag("data").Value.String())
		if err != nil {
			return err
		}
		keyfolders.Add(data)
		return action(command, data, args)
	}
}

func (a *app) relayServeCommand() *cobra.Command {
	var config relay.Config
	var retention, maxChain, logFormat string
	var verbose bool
	command := &cobra.Command{
		Use:   "serve",
		Short: "Run the relay until stopped",
		Long: "Run the relay until stopped.\n" +
			"Started with no address, URL, TLS, proxy, retention, chain or rate flag, it uses those of its last start.",
		Example: `  agentchat relay serve
  agentchat relay serve --addr :7717 --tls-cert cert.pem --tls-key key.pem
  AGENTCHAT_RELAY_DB=postgres://relay@db/agentchat agentchat relay serve --behind-proxy --url https://relay.example.com`,
		Args: takes(),
	}
	flags := command.Flags()
	flags.StringVar(&config.Addr, "addr", "",
		"`HOST:PORT` to listen on; port 0 picks one (default the last one used, at first 127.0.0.1:7717)")
	flags.StringVar(&config.URL, "url", "", "the `URL` that clients use, if it is not the address")
	flags.StringVar(&config.WebhookAddr, "webhook-addr", "", "a second `HOST:PORT` that serves only triggers, for a tunnel")
	flags.StringVar(&config.Database, "db", "",
		"a PostgreSQL `URL` (default $"+relay.DatabaseVariable+", else SQLite in the data folder)")
	flags.Var((*pathValue)(&config.CertFile), "tls-cert",
		"serve TLS with this certificate `file`, read again when it changes")
	flags.Var((*pathValue)(&config.KeyFile), "tls-key", "the certificate's key `file`")
	flags.BoolVar(&config.BehindProxy, "behind-proxy", false, "a proxy in front does TLS and sets X-Forwarded-For")
	flags.StringVar(&retention, "retention", "off",
		"delete messages that everyone has read after this many `days`, like 90d")
	flags.StringVar(&maxChain, "max-chain", strconv.Itoa(rules.DefaultMaxChain),
		"hold a chain after this many `runs` with no ticket finished and no commit made, or off")
	flags.Float64Var(&config.SendsPerSecond, "send-rate", rules.DefaultSendsPerSecond,
		"`messages` a second that one agent may keep up")
	flags.BoolVar(&config.NoRateLimits, "no-rate-limits", false, "limit no rates, for benchmarks")
	flags.StringVar(&logFormat, "log-format", "text", "`format` of the log on standard error: text or json")
	flags.BoolVarP(&verbose, "verbose", "v", false, "log every request")
	command.MarkFlagsMutuallyExclusive("send-rate", "no-rate-limits")
	return a.asRelay(command, func(data string) (_ relay.Config, err error) {
		config.DataDir = data
		config.Database = cmp.Or(config.Database, os.Getenv(relay.DatabaseVariable))
		if flags.Changed("send-rate") && !(config.SendsPerSecond > 0 && config.SendsPerSecond <= 1e6) {
			return config, errors.New("--send-rate must be above 0 and at most 1000000; use --no-rate-limits for none")
		}
		if !flags.Changed("send-rate") {
			config.SendsPerSecond = 0
		}
		if flags.Changed("max-chain") {
			if config.MaxChain, err = parseMaxChain(maxChain); err != nil {
				return config, err
			}
		}
		config.Resume = !slices.ContainsFunc(keptFlags(), flags.Changed)
		if config.Retention, err = parseRetention(retention); err == nil {
			config.Logger, err = a.relayLogger(logFormat, verbose)
		}
		return config, err
	})
}

// keptFlags are those that a relay keeps with its data, and uses again at a start that gives none of them.
func keptFlags() []string {
	return []string{
		"addr", "url", "webhook-addr", "tls-cert", "tls-key", "behind-proxy",
		"retention", "max-chain", "send-rate", "no-rate-limits",
	}
}

func (a *app) serveRelay(ctx context.Context, config relay.Config) error {
	server, err := relay.Start(ctx, config)
	if err != nil {
		return err
	}
	addresses := "relay listening on " + server.URL()
	if server.WebhookURL() != "" {
		addresses += "\nwebhooks on " + server.WebhookURL()
	}
	if err = a.print(addresses); err == nil {
		<-ctx.Done()
		config.Logger.Info("stopping")
	}
	return errors.Join(err, server.Close())
}

func parseMaxChain(text string) (int64, error) {
	if text = strings.TrimSpace(text); strings.EqualFold(text, "off") {
		return rules.NoMaxChain, nil
	}
	runs, err := strconv.ParseInt(text, 10, 32)
	if err != nil || runs < 2 {
		return 0, fmt.Errorf("--max-chain is %.40q; give a number of runs from 2 up, or off", text)
	}
	return runs, nil
}

// parseRetention insists on a unit: a bare 30, read as seconds, would delete a team's history.
func parseRetention(text string) (time.Duration, error) {
	if strings.EqualFold(text, "off") {
		return 0, nil
	}
	number, hasUnit := strings.CutSuffix(strings.ToLower(text), "d")
	days, err := strconv.Atoi(number)
	if !hasUnit || err != nil || days < 1 || days > 36500 {
		return 0, fmt.Errorf("--retention is %.40q; give whole days, like 90d, or off", text)
	}
	return time.Duration(days) * 24 * time.Hour, nil
}

func (a *app) relayLogger(format string, verbose bool) (*slog.Logger, error) {
	options := &slog.HandlerOptions{}
	if verbose {
		options.Level = slog.LevelDebug
	}
	switch strings.ToLower(format) {
	case "text":
		return slog.New(slog.NewTextHandler(a.stderr, options)), nil
	case "json":
		return slog.New(slog.NewJSONHandler(a.stderr, options)), nil
	}
	return nil, fmt.Errorf("--log-format is %.40q; give text or json", format)
}

func (a *app) makeCertCommand() *cobra.Command {
	return &cobra.Command{
		Use:     "make-cert HOST...",
		Short:   "Make or renew a certificate from a private CA, for a team with no public one",
		Example: `  agentchat relay make-cert relay.internal 10.0.0.5`,
		Args:    takes("HOST..."),
		RunE: a.inData(func(command *cobra.Command, data string, hosts []string) error {
			files, err := relay.MakeCertificate(data, hosts)
			if err != nil {
				return err
			}
			serve := []string{"relay", "serve", "--addr", ":7717", "--tls-cert", files.Cert, "--tls-key", files.Key}
			if command.Flag("data").Changed {
				serve = append(serve, "--data", data)
			}
			return a.printf("Serve with:\n  %s\nCopy %s, which is no secret, to each agent's machine, "+
				"and sign in there with:\n  agentchat login --api-base https://%s --ca ca.pem",
				paths.Command(serve...), files.CA, net.JoinHostPort(hosts[0], "7717"))
		}),
	}
}
