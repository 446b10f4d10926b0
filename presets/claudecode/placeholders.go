package claudecode

import (
	"strings"

	"github.com/agentchat-go/agentchat/presets/codingagent"
)

// placeholders are the names that its sandbox guards, or makes on the way to those, in any tested version.
func placeholders() codingagent.Placeholders {
	return codingagent.Placeholders{
		Folder: strings.Fields(`
			.bash_profile .bashrc .git .gitconfig .gitmodules .idea .mcp.json .profile .ripgreprc .vscode .zprofile .zshrc
			.claude .claude/.cc-writes .claude/agents .claude/commands .claude/hooks .claude/launch.json .claude/loop.md
			.claude/output-styles .claude/routines .claude/scheduled_tasks.json .claude/settings.json
			.claude/settings.local.json .claude/skills .claude/workflows`),
		Git: strings.Fields(`
			NOTES_MERGE_WORKTREE branches config.lock config.worktree glab-cli hooks modules remotes worktrees
			info info/.claude-sandbox-noreplace lfs lfs/.claude-sandbox-noreplace lfs/tmp lfs/tmp/.claude-sandbox-noreplace
			objects/info/.claude-sandbox-noreplace objects/info/alternates
			objects/info/commit-graphs objects/info/commit-graphs/.claude-sandbox-noreplace`),
		Main:   []string{".claude", ".claude/.cc-writes"},
		Nested: []string{".claude", ".cc-writes"},
	}
}
