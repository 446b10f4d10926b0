package setup

import (
	"bytes"
	"fmt"
	"slices"

	"github.com/agentchat-go/agentchat/presets/codingagent"
	"github.com/agentchat-go/agentchat/presets/hookjson"
	"github.com/agentchat-go/agentchat/presets/hostfile"
)

// pluginForm is one file that is all ours.
type pluginForm struct{ host codingagent.PluginHost }

// open reports whether the file is there, and is ours.
func (p pluginForm) open(t Target) (f *hostfile.File, m loadedRecord, ours bool, err error) {
	if f, err = hostfile.ReadFile(t.HooksFile); err != nil {
		return nil, m, false, err
	}
	hook, _ := p.host.PluginCommands(f.Before)
	err = m.readRecord(t.HooksFile)
	return f, m, len(hook) > 0, err
}

func (p pluginForm) add(t Target, b *batch, result *Result, command, flags []string) error {
	f, m, ours, err := p.open(t)
	if err != nil {
		return err
	}
	if f.Existed && !ours {
		return fmt.Errorf("%s is not our plugin, so nothing was changed; rename it", f.Path)
	}
	if !m.recorded {
		m.noteFolders(f.Path)
	}
	if err := m.saveRecord(b, true, ""); err != nil {
		return err
	}
	if !slices.Contains(flags, "--wake-bypass") {
		result.Advice = p.host.WakeAdvice()
	}
	f.After = p.host.Plugin(t.hook(command, flags), server(command))
	return t.write(b, result, f)
}

func (p pluginForm) remove(t Target, b *batch, result *Result) error {
	f, m, ours, err := p.open(t)
	if err != nil || f.Existed && !ours {
		return err
	}
	f.Gone = true
	if err := t.clear(b, result, f); err != nil {
		return err
	}
	m.removeFolders(f.Path)
	return m.saveRecord(b, false, "")
}

func (p pluginForm) status(t Target) Status {
	f, err := hostfile.ReadFile(t.HooksFile)
	if err != nil {
		return Status{Target: t, Problem: err.Error()}
	}
	hook, server := p.host.PluginCommands(f.Before)
	if len(hook) == 0 {
		return Status{Target: t}
	}
	status := Status{Target: t, Installed: true, Command: hookjson.ShellLine(hook)}
	if isGone(hook[0]) {
		status.Problem = "the program that it runs is gone" + t.addAgain()
	} else if !bytes.Equal(f.Before, p.host.Plugin(hook, server)) {
		status.Problem = "the plugin is of another version, or has been changed" + t.addAgain()
	}
	return status
}
