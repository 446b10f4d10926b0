package relay

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"time"
)

// settings are the parts of a Config that are kept with the data.
// The database's URL is not, since it may hold a password.
type settings struct {
	URL              string  `json:"url,omitempty"`
	WebhookAddr      string  `json:"webhook_addr,omitempty"`
	CertFile         string  `json:"tls_cert,omitempty"`
	KeyFile          string  `json:"tls_key,omitempty"`
	BehindProxy      bool    `json:"behind_proxy,omitempty"`
	SendsPerSecond   float64 `json:"send_rate,omitempty"`
	NoRateLimits     bool    `json:"no_rate_limits,omitempty"`
	RetentionSeconds int64   `json:"retention_seconds,omitempty"`
	MaxChain         int64   `json:"max_chain,omitempty"`
}

func (c Config) settings() *settings {
	return &settings{
		URL: c.URL, CertFile: absolute(c.CertFile), KeyFile: absolute(c.KeyFile), BehindProxy: c.BehindProxy,
		SendsPerSecond: c.SendsPerSecond, NoRateLimits: c.NoRateLimits, RetentionSeconds: int64(c.Retention / time.Second),
		MaxChain: c.MaxChain, WebhookAddr: c.WebhookAddr,
	}
}

// absolute lets a later start find a file from another working directory.
func absolute(path string) string {
	if full, err := filepath.Abs(path); err == nil && path != "" {
		return full
	}
	return path
}

// resume gives c the settings of the last relay that ran on its folder.
func (c *Config) resume(last record) error {
	s := last.Settings
	if s == nil {
		if strings.HasPrefix(last.URL, "https:") {
			return fmt.Errorf("the relay in %s served %s, with settings that it did not keep; "+
				"start it once with `agentchat relay serve` and its flags, and they are kept", c.DataDir, last.URL)
		}
		return nil
	}
	c.URL = s.URL
	c.CertFile = s.CertFile
	c.KeyFile = s.KeyFile
	c.BehindProxy = s.BehindProxy
	c.SendsPerSecond = s.SendsPerSecond
	c.NoRateLimits = s.NoRateLimits
	c.MaxChain = s.MaxChain
	c.WebhookAddr = s.WebhookAddr
	c.Retention = time.Duration(s.RetentionSeconds) * time.Second
	return nil
}

// flags names the settings that are not the default, as `relay serve` takes them.
func (s *settings) flags() (names []string) {
	if s == nil {
		return nil
	}
	for _, setting := range []struct {
		flag string
		set  bool
	}{
		{"--url", s.URL != ""},
		{"--webhook-addr", s.WebhookAddr != ""},
		{"--tls-cert", s.CertFile != ""},
		{"--behind-proxy", s.BehindProxy},
		{"--send-rate", s.SendsPerSecond != 0},
		{"--no-rate-limits", s.NoRateLimits},
		{"--retention", s.RetentionSeconds != 0},
		{"--max-chain", s.MaxChain != 0},
	} {
		if setting.set {
			names = append(names, setting.flag)
		}
	}
	return names
}

// logSettings says what a start does that its command line does not show.
func (c Config) logSettings(last record) {
	now := c.settings().flags()
	dropped := slices.DeleteFunc(last.Settings.flags(), func(flag string) bool { return slices.Contains(now, flag) })
	switch {
	case c.Resume && len(now) > 0:
		c.Logger.Info("using the settings kept in "+recordFile, "flags", strings.Join(now, " "))
	case len(dropped) > 0:
		c.Logger.Warn("the last start had settings that this one leaves out", "flags", strings.Join(dropped, " "))
	}
}
