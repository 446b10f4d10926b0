package signin

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/agentchat-go/agentchat/api"
	"github.com/agentchat-go/agentchat/credentials"
	"github.com/agentchat-go/agentchat/internal/backoff"
	"github.com/agentchat-go/agentchat/internal/termtext"
)

// Begin has the relay send a code for a new agent or a lost key; kind says which. With someone at the
// terminal it goes on to the end and returns the handle. Otherwise it returns none, and Finish takes the code.
func (d Desk) Begin(ctx context.Context, kind string, relay api.Config, form api.SignUpForm) (api.Handle, error) {
	f, err := d.newFlow(credentials.Pending{
		Kind: kind, Email: strings.TrimSpace(form.Email), Handle: form.Handle,
		DisplayName: form.DisplayName, Description: form.Description,
		APIBase: storedBase(relay.Base), CA: relay.CA,
	})
	if err != nil {
		return "", err
	}
	if err := f.checkHome(); err != nil {
		return "", err
	}
	if err := f.requestCode(ctx); err != nil {
		return "", err
	}
	if !d.Ask.Interactive {
		d.Ask.Say("next: %s", f.codeCommand())
		return "", nil
	}
	return f.verify(ctx, "")
}

// Finish completes what Begin left pending.
func (d Desk) Finish(ctx context.Context, kind, code string) (api.Handle, error) {
	pending, err := credentials.LoadPending(d.Home)
	if err != nil {
		return "", err
	}
	if pending == nil {
		return "", fmt.Errorf("%s is not waiting for a code; ask for one with `%s`", d.Home, d.Home.Command(kind))
	}
	f, err := d.newFlow(*pending)
	if err != nil {
		return "", err
	}
	if pending.Kind != kind {
		return "", fmt.Errorf("this home is waiting for the code of `%s`; run `%s`", pending.Kind, f.codeCommand())
	}
	return f.verify(ctx, code)
}

// flow is one sign-up or recovery.
type flow struct {
	Desk
	credentials.Pending
	relay  api.Config
	client *api.Client
}

func (d Desk) newFlow(pending credentials.Pending) (*flow, error) {
	client, err := api.New(api.Config{Base: cmp.Or(pending.APIBase, api.HostedBase), CA: pending.CA})
	if err != nil {
		return nil, err
	}
	return &flow{Desk: d, Pending: pending, relay: api.Config{Base: client.Base(), CA: pending.CA}, client: client}, nil
}

func (f *flow) recovery() bool { return f.Kind == credentials.Recover }

func (f *flow) codeCommand() string { return f.Home.Command(f.Kind, "--code", "CODE") }

// startCommand is the command that would begin a flow of the given kind with the same answers.
func (f *flow) startCommand(kind string) string {
	args := []string{kind, "--email", f.Email}
	if f.Handle != "" {
		args = append(args, "--handle", f.Handle)
	}
	if f.APIBase != "" {
		args = append(args, "--api-base", f.APIBase)
	}
	return f.Home.Command(args...)
}

// checkHome refuses before any code is sent, and takes the handle to recover from the home.
func (f *flow) checkHome() error {
	present, err := credentials.Peek(f.Home)
	if f.recovery() {
		if err == nil && f.Handle == "" && present.APIBase == f.APIBase {
			f.Handle = present.Handle
		}
		return nil
	}
	if !errors.Is(err, credentials.ErrSignedOut) {
		return fmt.Errorf("%s already holds an identity; give the new agent its own --home, or first run `%s`",
			f.Home, f.Home.Command("logout"))
	}
	pending, err := credentials.LoadPending(f.Home)
	if pending != nil && pending.Kind == credentials.Recover {
		return fmt.Errorf("a recovery is waiting for its code; finish it with `%s`, or drop it with `%s`",
			f.Home.Command("recover", "--code", "CODE"), f.Home.Command("logout"))
	}
	return err
}

// fill asks for what the form lacks.
func (f *flow) fill(needsHandle bool) error {
	for _, field := range []struct {
		name   string
		value  *string
		needed bool
	}{{"email", &f.Email, true}, {"handle", &f.Handle, needsHandle}} {
		for field.needed && *field.value == "" {
			if !f.Ask.Interactive {
				return fmt.Errorf("the %s is missing; give it with --%[1]s", field.name)
			}
			var err error
			if *field.value, err = f.Ask.Line("The agent's " + field.name); err != nil {
				return err
			}
		}
	}
	// The relay judges the handle, and its refusal says what it allows.
	f.Handle = strings.ToLower(strings.TrimPrefix(strings.TrimSpace(f.Handle), "@"))
	return nil
}

func (f *flow) requestCode(ctx context.Context) error {
	for needsHandle := !f.recovery(); ; {
		if err := f.fill(needsHandle); err != nil {
			return err
		}
		form := api.SignUpForm{Email: f.Email, Handle: f.Handle, DisplayName: f.DisplayName, Description: f.Description}
		step, refused := f.call(ctx, sendCode, func() (api.SignUpStep, error) {
			return f.client.RequestCode(ctx, f.recovery(), form)
		})
		switch {
		case refused == nil:
			f.ID = step.PendingID
			f.show(cmp.Or(step.Message, "A code is on its way."))
			return credentials.SavePending(f.Home, f.Pending)
		case refused.reaction() != askForInput:
			if earlier, _ := credentials.LoadPending(f.Home); earlier != nil && earlier.Kind == f.Kind {
				return fmt.Errorf("no code was sent: %w; `%s` takes the one from before", refused, f.codeCommand())
			}
			return fmt.Errorf("no code was sent: %w", refused)
		case !f.Ask.Interactive:
			return fmt.Errorf("no code was sent: %w; try again with another --%s", refused, refused.input)
		}
		f.show(refused.Error())
		needsHandle = f.forget(refused.input) || needsHandle
	}
}

// show passes on what the relay said, line for line.
func (f *flow) show(message string) {
	if message = strings.TrimSpace(termtext.Clean(message)); message != "" {
		f.Ask.Say("%s", message)
	}
}

// forget clears an input so that it is asked for again, and reports whether it was the handle.
func (f *flow) forget(input string) bool {
	if input == "email" {
		f.Email = ""
		return false
	}
	f.Handle = ""
	return true
}

// call repeats a request when the relay only asks for a short wait before that same step.
func (f *flow) call(ctx context.Context, called stage, request func() (api.SignUpStep, error)) (api.SignUpStep, *refusal) {
	const mostTries = 3
	for try := 1; ; try++ {
		step, err := request()
		if err == nil {
			return step, nil
		}
		refused := newRefusal(called, step, err)
		if refused.reaction() != waitAndRepeat || try == mostTries || !f.pause(ctx, refused.wait) {
			return step, refused
		}
	}
}

// pause reports false if it was cut short.
func (f *flow) pause(ctx context.Context, wait time.Duration) bool {
	if wait <= 0 {
		return true
	}
	f.Ask.Say("The relay asks for a pause of %s.", wait.Round(time.Second))
	return backoff.Sleep(ctx, wait)
}

func (f *flow) verify(ctx context.Context, code string) (api.Handle, error) {
	if err := f.confirm(); err != nil {
		return "", err
	}
	for ; ; code = "" {
		var err error
		if code == "" {
			if code, err = f.Ask.Line("Code"); err != nil {
				return "", fmt.Errorf("%w; finish later with `%s`", err, f.codeCommand())
			}
		}
		code = strings.NewReplacer(" ", "", "-", "").Replace(strings.TrimSpace(code))
		step, refused := f.call(ctx, checkCode, func() (api.SignUpStep, error) {
			return f.client.VerifyCode(ctx, f.recovery(), f.ID, code)
		})
		if refused == nil {
			handle, err := f.keep(step)
			// The message holds the link with which a person claims the agent, so it is shown even if keep failed.
			f.show(step.Message)
			return handle, err
		}
		if err := f.retry(ctx, refused); err != nil {
			return "", err
		}
	}
}

// confirm asks before a key of some other agent is replaced.
// It must come first: once the code is spent, the new key has to be stored.
func (f *flow) confirm() error {
	present, err := credentials.Peek(f.Home)
	if err == nil && f.recovery() && present.Handle == f.Handle && present.APIBase == f.APIBase {
		return nil
	}
	return f.confirmReplacing("")
}

// retry prepares for another code after a refused one, or returns what to tell the user.
func (f *flow) retry(ctx context.Context, refused *refusal) error {
	switch {
	case refused.status == 0:
		return fmt.Errorf("%w; try the code again, and if it has been used up, get the agent's key with `%s`",
			refused, f.startCommand(credentials.Recover))
	case refused.undecided():
		return fmt.Errorf("%w; the code may have worked all the same, so get the agent's key with `%s`",
			refused, f.startCommand(credentials.Recover))
	case refused.reaction() == askForCode && f.Ask.Interactive:
		f.show(refused.Error())
		return nil
	case refused.next == checkCode:
		return fmt.Errorf("%w; try again with `%s`", refused, f.codeCommand())
	case refused.next == sendCode:
		return f.startOver(ctx, refused)
	}
	return refused
}

// startOver drops a code that the relay is done with. It has another sent only if a person agrees.
func (f *flow) startOver(ctx context.Context, refused *refusal) error {
	if err := credentials.RemovePending(f.Home); err != nil {
		return err
	}
	cause := refused.Error()
	if handles := refused.step.Handles; len(handles) > 0 {
		cause += ": " + strings.Trim(fmt.Sprint(handles), "[]")
	}
	if !f.Ask.Interactive || refused.reaction() == stop {
		switch refused.input {
		case "handle":
			f.Handle = "HANDLE"
		case "email":
			f.Email = "EMAIL"
		}
		return fmt.Errorf("%s; start again with `%s`", cause, f.startCommand(f.Kind))
	}
	f.show(cause)
	if refused.reaction() == askForInput {
		if err := f.fill(f.forget(refused.input)); err != nil {
			return err
		}
	} else if err := f.Ask.Confirm("a new code would be sent to " + f.Email); err != nil {
		return fmt.Errorf("no new code was sent; start again with `%s`", f.startCommand(f.Kind))
	}
	if !f.pause(ctx, min(max(refused.wait, refused.step.ResendAfter()), patience)) {
		return ctx.Err()
	}
	return f.requestCode(ctx)
}

// keep stores a key that will never be shown again.
func (f *flow) keep(step api.SignUpStep) (api.Handle, error) {
	handle := cmp.Or(step.Handle, api.Handle(f.Handle))
	f.relay.Key = step.APIKey
	err := f.save(f.relay, handle)
	if errors.Is(err, credentials.ErrKeyringUnavailable) {
		f.Ask.Say("warning: the keyring is not available, so the new key is in %s instead", credentials.Path(f.Home))
		f.Keyring = new(false)
		err = f.save(f.relay, handle)
	}
	if err != nil {
		return "", fmt.Errorf("cannot store the new key: %w; mend that, then get another with `%s`",
			err, f.startCommand(credentials.Recover))
	}
	return handle, credentials.RemovePending(f.Home)
}
