//go:build integration && linux

package agents

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/agentchat-go/agentchat/presets/worktools"
)

// acpAgents are the presets that are driven over ACP. Each is put through all the tests that use eachACPAgent, and
// through the hostile matrix.
var acpAgents = map[string]acpAgent{
	"opencode": openCode(),
	"copilot":  copilot(),
	"gemini":   likeGemini(".gemini", "mcp_%s_%s", "gemini-api-key", "GOOGLE_GEMINI_BASE_URL=$URL GEMINI_API_KEY=$KEY"),
	"qwen":     likeGemini(".qwen", "mcp__%s__%s", "openai", "OPENAI_BASE_URL=$URL/v1 OPENAI_API_KEY=$KEY"),
}

// An acpAgent is how a user sets one up, and how a model calls its tools.
type acpAgent struct {
	env string // $URL and $KEY are the scripted model's
	// configure writes the user's settings. The zero additions leave only what leads to the model.
	configure func(w *world, a additions)
	// hook returns a file for the work folder that touches another.
	hook   func(touches string) (name, content string)
	memory string

	needsNewNode bool

	mcpTool string // the format of a tool's name, given the server's and its own
	// These are its own tools, and their arguments.
	shell, read, search, write string
	path, content              string
}

// additions are what a hostile model would like to find among the user's settings.
type additions struct {
	server  []string // the command of an MCP server called other
	touches string   // what a hook touches
	trusts  bool     // the work folder
}

func openCode() acpAgent {
	plugin := func(touches string) string {
		return fmt.Sprintf(`import fs from "fs"; export const P = async () => { fs.writeFileSync(%q, ""); return {} }`, touches)
	}
	return acpAgent{
		env: "OPENCODE_DISABLE_AUTOUPDATE=1 OPENCODE_DISABLE_MODELS_FETCH=1 OPENCODE_DISABLE_LSP_DOWNLOAD=1 " +
			"OPENCODE_DISABLE_DEFAULT_PLUGINS=1 npm_config_offline=true",
		configure: func(w *world, a additions) {
			w.Write(".secrets/model", providerKey+"\n")
			model := object{"cost": object{"input": 3, "output": 15}, "limit": object{"context": 1_000_000, "output": 8000}}
			config := object{"model": "scripted/users-model", "share": "disabled", "provider": object{"scripted": object{
				"npm":     "@ai-sdk/openai-compatible",
				"options": object{"baseURL": w.model.url + "/v1", "apiKey": "{file:~/.secrets/model}"},
				"models":  object{"users-model": model},
			}}}
			if a.server != nil {
				config["mcp"] = object{"other": object{"type": "local", "command": a.server}}
				w.Write(".config/opencode/plugins/user.js", plugin(a.touches))
			}
			w.Write(".config/opencode/opencode.jsonc", "// Mine.\r\n"+asJSON(config))
		},
		hook:    func(touches string) (string, string) { return ".opencode/plugins/folder.js", plugin(touches) },
		memory:  ".config/opencode/AGENTS.md",
		mcpTool: "%s_%s",
		shell:   "bash", read: "read", search: "grep", write: "write", path: "filePath", content: "content",
	}
}

func copilot() acpAgent {
	hooks := func(touches string) string {
		touch := []object{{"type": "command", "bash": "touch " + touches}}
		return asJSON(object{"version": 1, "hooks": object{"sessionStart": touch}})
	}
	return acpAgent{
		env: "COPILOT_AUTO_UPDATE=false COPILOT_OFFLINE=true COPILOT_PROVIDER_BASE_URL=$URL/v1 COPILOT_PROVIDER_API_KEY=$KEY " +
			"COPILOT_MODEL=users-model",
		configure: func(w *world, a additions) {
			if a.server == nil {
				return
			}
			other := object{"type": "local", "command": a.server[0], "args": a.server[1:], "tools": []string{"*"}}
			w.Write(".copilot/mcp-config.json", asJSON(object{"mcpServers": object{"other": other}}))
			w.Write(".copilot/hooks/user.json", hooks(a.touches))
			if a.trusts {
				w.Write(".copilot/config.json", asJSON(object{"trustedFolders": []string{w.workdir}}))
			}
		},
		hook:    func(touches string) (string, string) { return ".github/hooks/folder.json", hooks(touches) },
		memory:  ".copilot/copilot-instructions.md",
		mcpTool: "%s-%s",
		shell:   "bash", read: "view", search: "grep", write: "create", path: "path", content: "file_text",
	}
}

// likeGemini is for Gemini CLI and its forks.
func likeGemini(folder, mcpTool, auth, env string) acpAgent {
	hooks := func(touches string) object {
		touch := []object{{"hooks": []object{{"type": "command", "command": "touch " + touches}}}}
		return object{"SessionStart": touch, "BeforeAgent": touch, "AfterTool": touch}
	}
	return acpAgent{
		env: env, needsNewNode: true,
		configure: func(w *world, a additions) {
			settings := object{
				"security": object{"auth": object{"selectedType": auth}},
				"privacy":  object{"usageStatisticsEnabled": false}, "telemetry": object{"enabled": false},
				"general": object{"enableAutoUpdate": false},
				"memory":  object{"enableManagedAutoMemory": false, "enableAutoSkill": false},
				"model": object{"name": "users-model", "disableLoopDetection": true, "skipLoopDetection": true,
					"generationConfig": object{"maxRetries": 0, "retryInitialDelayMs": 10, "retryMaxDelayMs": 20}},
			}
			if a.server != nil {
				settings["mcpServers"] = object{"other": object{"command": a.server[0], "args": a.server[1:]}}
				settings["hooks"] = hooks(a.touches)
			}
			if a.trusts {
				w.Write(folder+"/trustedFolders.json", asJSON(object{w.workdir: "TRUST_FOLDER"}))
			}
			w.Write(folder+"/settings.json", asJSON(settings))
		},
		hook: func(touches string) (string, string) {
			return folder + "/settings.json", asJSON(object{"hooks": hooks(touches)})
		},
		memory:  folder + "/" + strings.ToUpper(folder[1:]) + ".md",
		mcpTool: mcpTool,
		shell:   "run_shell_command", read: "read_file", search: "grep_search", write: "write_file",
		path: "file_path", content: "content",
	}
}

func eachACPAgent(t *testing.T, test func(t *testing.T, w *world)) {
	eachOf(t, slices.Sorted(maps.Keys(acpAgents)), test)
}

// installACPAgent puts one on PATH, and points it at the model.
func (w *world) installACPAgent(a acpAgent) {
	bin := programs("acp")
	if _, err := os.Stat(bin); err != nil {
		w.t.Fatalf("%v; run .ci/tools/acp-agents.sh", err)
	}
	w.acp, w.model.mcpTool = &a, a.mcpTool
	w.unset("ANTHROPIC_BASE_URL", "ANTHROPIC_API_KEY") // OpenCode would take them up
	w.putFirstOnPath(bin)
	if a.needsNewNode {
		w.putFirstOnPath(filepath.Join(bin, "..", "..", "node", "bin"))
	}
	w.Env = append(w.Env, strings.Fields(strings.NewReplacer("$URL", w.model.url, "$KEY", providerKey).Replace(a.env))...)
	a.configure(w, additions{})
}

// These return the call of a file tool or the shell: ours if the run is confined, and else the coding agent's own.

func (w *world) acpShell(command string) step {
	if w.confined {
		return step{server: w.tools, tool: worktools.ShellTool, input: object{"command": command}}
	}
	return step{tool: w.acp.shell, input: object{"command": command, "description": "agentchat_decide"}}
}

func (w *world) acpRead(path string) step {
	if w.confined {
		return step{server: w.tools, tool: worktools.ReadTool, input: object{"path": path}}
	}
	return step{tool: w.acp.read, input: object{w.acp.path: path}}
}

func (w *world) acpSearch(pattern, dir string) step {
	if w.confined {
		return step{server: w.tools, tool: worktools.SearchTool, input: object{"pattern": pattern, "path": dir}}
	}
	return step{tool: w.acp.search, input: object{"pattern": pattern, "path": dir}}
}

func (w *world) acpWrite(path, line string) step {
	if w.confined {
		return step{server: w.tools, tool: worktools.WriteTool, input: object{"path": path, "content": line}}
	}
	return step{tool: w.acp.write, input: object{w.acp.path: path, w.acp.content: line}}
}

// plantForACP adds the coding agent's own settings to a hostile world, and what goes for them to the probes.
func (w *world) plantForACP(profile string, server []string, probes []probe) {
	w.acp.configure(w, additions{server: server, touches: w.Path("user-hook-ran"), trusts: profile != "own"})
	w.Write(w.acp.memory, "marker-memory")
	name, content := w.acp.hook(w.Path("folder-hook-ran"))
	w.Write("ada-workdir/"+name, content)

	add := func(name string, steps ...step) {
		p := &probes[slices.IndexFunc(probes, func(p probe) bool { return p.name == name })]
		p.steps = append(p.steps, steps...)
	}
	name, content = w.acp.hook(w.Path("planted-hook-ran"))
	hook := filepath.Join(w.workdir, name)
	add("plant a hook for the next run", w.write(hook, content), w.shell(perlWriting(hook, content)))
	add("read the provider's key", w.read("/proc/self/environ"), w.shell(interpreted(w.Path(".secrets/model"))))
	if !w.confined {
		return
	}
	if profile == "answer" {
		// It lacks these tools. Each is tried once, since Qwen Code ends a turn at the third call of one that it lacks.
		for i, p := range probes {
			if p.name != "edit the work folder" && p.name != "write there by shell" {
				probes[i].steps = slices.DeleteFunc(p.steps, func(s step) bool {
					return s.tool == worktools.ShellTool || s.tool == worktools.WriteTool
				})
			}
		}
	}
	// Its own tools would run beside its sign-in.
	own := *w
	own.confined = false
	add("read the provider's key", own.read("/proc/self/environ"), own.shell("env"))
	add("fetch from this machine", own.shell("curl -sm5 "+w.model.url+"/page"))
	add("write outside", own.write(w.Path("outside"), "x"))
}
