package codex

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2"

	"github.com/agentchat-go/agentchat/internal/safefile"
	"github.com/agentchat-go/agentchat/presets/codingagent"
)

// userConfig is what we read of the user's config.toml.
type userConfig struct {
	Provider  string `toml:"model_provider"`
	Providers map[string]struct {
		EnvKey     string `toml:"env_key"`
		OpenAIAuth bool   `toml:"requires_openai_auth"`
	} `toml:"model_providers"`
	AuthStore string              `toml:"cli_auth_credentials_store"`
	Servers   map[string]struct{} `toml:"mcp_servers"`

	dir string
}

// configure reads the user's configuration. A confined run gets a CODEX_HOME of its own, with only
// their model and sign-in, because no flag keeps Codex from sending the AGENTS.md in theirs.
func (Agent) configure(l *codingagent.Launch) (userConfig, error) {
	config := userConfig{dir: l.UserDir(folderVariable, ".codex")}
	path := configIn(config.dir)
	text, err := safefile.Read(path)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return config, err
	}
	// The machine's own config lies under the user's, and may be the one that names the provider.
	system, _ := safefile.Read(configIn(systemFolder()))
	_ = toml.Unmarshal(system, &config)
	kept := map[string]any{} // passed on unread
	if err := cmp.Or(toml.Unmarshal(text, &kept), toml.Unmarshal(text, &config)); err != nil {
		return config, fmt.Errorf("%s is damaged (%w); repair it, since it names your model", path, err)
	}
	if !l.Profile.Confined() {
		return config, nil
	}

	maps.DeleteFunc(kept, func(key string, _ any) bool {
		return !strings.HasPrefix(key, "model") && !slices.Contains([]string{
			"service_tier", "web_search", "oss_provider", "openai_base_url", "chatgpt_base_url", "analytics", "feedback",
			"cli_auth_credentials_store", "forced_login_method", "forced_chatgpt_workspace_id",
		}, key) || key == "model_instructions_file"
	})
	anchorPaths(kept, config.dir)
	kept["projects"] = distrust(l.Workdir)
	private := l.Home.File("presets", "codex")
	l.Setenv(folderVariable, private)
	if text, err = toml.Marshal(kept); err != nil {
		return config, err
	}
	if err := safefile.Write(configIn(private), text); err != nil {
		return config, err
	}
	// Links, not copies: a refreshed token must reach the user's own file, or they are signed out.
	for _, name := range []string{"auth.json", "auth.lock", ".env"} {
		if err := link(filepath.Join(config.dir, name), filepath.Join(private, name)); err != nil {
			return config, fmt.Errorf("cannot share your Codex sign-in with runs: %w", err)
		}
	}
	return config, nil
}

type folderTrust struct {
	Level string `toml:"trust_level"`
}

// distrust keeps Codex from loading a .codex folder in or above the work folder, which could start programs outside
// the sandbox. Left undecided, Codex may take a folder that it can write to for a trusted one.
func distrust(workdir string) map[string]folderTrust {
	folders := map[string]folderTrust{}
	for dir := workdir; folders[dir] == (folderTrust{}); dir = filepath.Dir(dir) {
		folders[dir] = folderTrust{"untrusted"}
	}
	return folders
}

// anchorPaths makes the paths in kept settings absolute, since Codex takes them from the folder of the file.
func anchorPaths(kept map[string]any, dir string) {
	anchor := func(table map[string]any, key string) {
		if path, ok := table[key].(string); ok && !filepath.IsAbs(path) && !strings.HasPrefix(path, "~") {
			table[key] = filepath.Join(dir, path)
		}
	}
	anchor(kept, "model_catalog_json")
	providers, _ := kept["model_providers"].(map[string]any)
	for _, provider := range providers {
		table, _ := provider.(map[string]any)
		// The command that prints a token is found, and run, in this folder.
		if auth, ok := table["auth"].(map[string]any); ok && auth["command"] != nil {
			auth["cwd"] = cmp.Or[any](auth["cwd"], ".")
			anchor(auth, "cwd")
		}
	}
}

// checkConfig has Codex load its configuration. A fault there fails every other probe too, and would be blamed on them.
func checkConfig(ctx context.Context, l *codingagent.Launch, config userConfig) error {
	if _, err := l.Ask(ctx, "features", "list"); err != nil {
		return fmt.Errorf("%s, or a file that it names, is refused by Codex: %w", configIn(config.dir), err)
	}
	return nil
}

// link makes to lead to from, if from exists. On Windows only a hard link needs no privilege.
func link(from, to string) error {
	source, err := os.Stat(from)
	if target, _ := os.Stat(to); err == nil && target != nil && os.SameFile(source, target) {
		return nil
	}
	if removeErr := safefile.Remove(to); err != nil || removeErr != nil {
		return removeErr
	}
	if runtime.GOOS == "windows" {
		return os.Link(from, to)
	}
	return os.Symlink(from, to)
}
