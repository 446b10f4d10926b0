package box

import (
	"fmt"
	"path/filepath"
	"strings"
)

// seatbeltBase lets programs start and read the system. Of two rules that match, the later one counts.
// It has no service that opens an app, runs a job or holds the keychain. Of the kernel's values it leaves out
// kern.procargs2, which has other processes' environments.
const seatbeltBase = `(version 1)
(deny default)
(allow process-exec process-fork ipc-posix-shm ipc-posix-sem pseudo-tty)
(allow sysctl-read (sysctl-name-prefix "hw.") (sysctl-name-prefix "machdep.cpu.") (sysctl-name-prefix "kern.os")
  (sysctl-name-prefix "kern.max") (sysctl-name-prefix "kern.proc.pid.") (sysctl-name-prefix "net.routetable.")
  (sysctl-name "kern.argmax" "kern.boottime" "kern.hostname" "kern.ipc.somaxconn" "kern.ngroups" "kern.usrstack64"
    "kern.secure_kernel" "kern.version" "sysctl.proc_cputype" "sysctl.proc_translated" "vm.loadavg"))
(allow signal process-info* (target same-sandbox))
(allow mach-lookup (global-name "com.apple.system.opendirectoryd.libinfo" "com.apple.system.opendirectoryd.membership"
  "com.apple.system.logger" "com.apple.logd" "com.apple.system.notification_center" "com.apple.bsd.dirhelper"))
(allow file-read-metadata)
(allow file-read* (literal "/") (subpath "/System/Library" "/System/Cryptexes" "/System/Volumes/Preboot"
  "/Library/Apple" "/Library/Preferences" "/private/var/db/timezone" "/private/var/db/dyld" "/private/var/select"))
(allow file-read* file-write-data file-ioctl (subpath "/dev/fd")
  (literal "/dev/null" "/dev/zero" "/dev/random" "/dev/urandom" "/dev/dtracehelper"))
`

// seatbeltTLS lets certificates be checked. That service fetches what a certificate names, so it is a way to the network.
const seatbeltTLS = `(allow mach-lookup (global-name "com.apple.trustd" "com.apple.trustd.agent"))
`

const seatbeltOnline = `(allow system-socket)
(allow network-outbound (remote ip) (literal "/private/var/run/mDNSResponder"))
(allow network-bind network-inbound (local ip "localhost:*"))
(allow mach-lookup (global-name "com.apple.SystemConfiguration.configd"
  "com.apple.SystemConfiguration.DNSConfiguration" "com.apple.networkd" "com.apple.ocspd"))
`

// seatbelt returns the arguments of sandbox-exec. proxyPort is zero if there is no proxy.
// Paths are parameters, so none is ever read as a part of the profile.
func (b Box) seatbelt(proxyPort int) (args []string) {
	var profile strings.Builder
	profile.WriteString(seatbeltBase)
	rule := func(verdict, filter string, places ...string) {
		for _, place := range places {
			name := fmt.Sprint("P", len(args)/2)
			args = append(args, "-D", name+"="+place)
			fmt.Fprintf(&profile, "(%s (%s (param %q)))\n", verdict, filter, name)
		}
	}
	rule("allow file-read*", "subpath", b.View.Read...)
	rule("deny file-read*", "subpath", b.View.Hidden...)
	rule("allow file-read* file-write*", "subpath", b.View.Write...)
	rule("allow file-read*", "subpath", b.View.Repository...)
	rule("deny file-write*", "subpath", b.View.Repository...)
	for _, name := range b.Guarded {
		place := filepath.Join(b.Dir, name)
		rule("deny file-write*", "subpath", place)
		rule("deny file-write-unlink", "literal", filepath.Dir(place))
	}
	switch {
	case b.Online:
		profile.WriteString(seatbeltTLS + seatbeltOnline)
	case proxyPort != 0:
		profile.WriteString(seatbeltTLS)
		fmt.Fprintf(&profile, "(allow network-outbound (remote ip \"localhost:%d\"))\n", proxyPort)
	}
	return append(args, "-p", profile.String(), "--")
}
