// Package qwen describes Qwen Code.
package qwen

import (
	"path/filepath"
	"strings"

	"github.com/agentchat-go/agentchat/presets/acp"
	"github.com/agentchat-go/agentchat/presets/codingagent"
)

const folderVariable = "QWEN_HOME"

// ownTools are all that it comes with. No setting takes them away at once.
const ownTools = `agent artifact ask_user_question create_sub_session cron_create cron_delete cron_list display_image edit
	enter_plan_mode enter_worktree exec exit_plan_mode exit_worktree get_goal glob grep_search image_gen list_agents
	list_directory loop_wakeup lsp monitor notebook_edit propose_goal read_file read_mcp_resource record_artifact
	record_source report_findings request_shutdown run_shell_command save_memory send_message skill structured_output
	task_create task_list task_stop task_update team_create team_delete team_plan_approval todo_write tool_call
	tool_search update_goal web_fetch web_search workflow write_file zoom_image`

// New returns Qwen Code.
func New() acp.Agent {
	return acp.New(acp.Description{
		Facts: codingagent.Facts{
			Name: "qwen", Title: "Qwen Code", Program: "qwen", Oldest: "0.24.4", SignIn: "qwen",
			NPMPackage: "@qwen-code/qwen-code", NPMEntry: "cli-entry.js", FolderVariable: folderVariable,
			Flags: []codingagent.Flag{
				{Name: "--model", Short: "-m"}, {Name: "--fallback-model"}, {Name: "--auth-type"},
				{Name: "--append-system-prompt"}, {Name: "--include-directories", Widens: true},
			},
		},
		Providers: []codingagent.Provider{{
			Plain:   "OPENAI_BASE_URL OPENAI_MODEL QWEN_MODEL",
			Secrets: "OPENAI_API_KEY DASHSCOPE_API_KEY BAILIAN_CODING_PLAN_API_KEY",
		}},
		KeyVariable: "OPENAI_API_KEY",
		Variables:   []string{"QWEN_"},
		Secrets: func(l *codingagent.Launch) []string {
			return []string{l.Getenv(folderVariable), l.Getenv("QWEN_RUNTIME_DIR"), l.UserDir("", ".qwen")}
		},
		Prepare: prepare,
	})
}

func prepare(l *codingagent.Launch, s *acp.Setup) error {
	folder := l.UserDir(folderVariable, ".qwen")
	users, err := acp.ReadSettings(filepath.Join(folder, "settings.json"))
	if err != nil {
		return err
	}
	s.Add("--acp", "--allowed-tools=mcp__"+codingagent.ServerName)
	s.Setenv("QWEN_CODE_LEGACY_MCP_BLOCKING", "1") // or the first request may go out without our tools
	s.Setenv("QWEN_CODE_NO_RELAUNCH", "true")      // it would start a second time, only to be given more memory
	switch {
	case l.Profile == codingagent.Full:
		s.Add("--approval-mode=yolo")
	case l.Profile.Confined() || users.Get("tools.approvalMode") == nil:
		s.Add("--approval-mode=default") // unless told otherwise, it lets a model decide what is safe
	}
	if !l.Profile.Confined() {
		return nil
	}

	kept := acp.Settings{}
	kept.Keep(users, "$version", "model", "modelProviders", "providerProtocol", "env", "security.auth", "privacy", "proxy")
	kept.Set("tools.disabled", strings.Fields(ownTools))
	for _, key := range []string{
		"tools.toolSearch.enabled", "general.enableAutoUpdate", "ui.enableFollowupSuggestions",
		"memory.enableManagedAutoMemory", "memory.enableManagedAutoDream", "memory.enableAutoSkill",
	} {
		kept.Set(key, false)
	}
	s.Write(".qwen/settings.json", kept.String())
	s.SignIn(".qwen/.env", filepath.Join(folder, ".env"))
	return nil
}
