package credentials

import (
	"fmt"
	"os"
	"slices"
	"unsafe"

	"golang.org/x/sys/windows"
)

func checkAccess(path string, secret bool) error {
	if _, err := os.Stat(path); err != nil {
		return err
	}
	const wanted = windows.OWNER_SECURITY_INFORMATION | windows.DACL_SECURITY_INFORMATION
	security, err := windows.GetNamedSecurityInfo(path, windows.SE_FILE_OBJECT, wanted)
	if err != nil {
		return fmt.Errorf("cannot read who owns %s: %w", path, err)
	}
	user, err := windows.GetCurrentProcessToken().GetTokenUser()
	if err != nil {
		return err
	}
	// What an elevated process creates belongs to Administrators, who can take any file anyway.
	owner, _, _ := security.Owner()
	anothers := owner != nil && !owner.Equals(user.User.Sid)
	if anothers && !isOneOf(owner, windows.WinBuiltinAdministratorsSid, windows.WinLocalSystemSid) {
		return fmt.Errorf("%s belongs to another user; run as that user, or use one of your own", path)
	}

	forbidden := windows.ACCESS_MASK(windows.FILE_WRITE_DATA | windows.FILE_APPEND_DATA | windows.WRITE_DAC |
		windows.GENERIC_WRITE | windows.GENERIC_ALL)
	if secret {
		forbidden |= windows.FILE_READ_DATA | windows.GENERIC_READ
	}
	if list, _, _ := security.DACL(); list == nil || grantsToAll(list, forbidden) {
		return fmt.Errorf(`%s is %w; keep it under your profile, or run: icacls "%s" /inheritance:r /grant:r "%%USERNAME%%:F"`,
			path, ErrExposed, path)
	}
	return nil
}

// grantsToAll looks only at the groups that every account is in. A grant to one named account was somebody's choice.
func grantsToAll(list *windows.ACL, access windows.ACCESS_MASK) bool {
	for i := range uint32(list.AceCount) {
		var entry *windows.ACCESS_ALLOWED_ACE
		if windows.GetAce(list, i, &entry) != nil {
			continue
		}
		if entry.Header.AceType != windows.ACCESS_ALLOWED_ACE_TYPE || entry.Header.AceFlags&windows.INHERIT_ONLY_ACE != 0 {
			continue
		}
		grantee := (*windows.SID)(unsafe.Pointer(&entry.SidStart))
		toAll := isOneOf(grantee, windows.WinWorldSid, windows.WinAuthenticatedUserSid, windows.WinBuiltinUsersSid)
		if toAll && entry.Mask&access != 0 {
			return true
		}
	}
	return false
}

func isOneOf(sid *windows.SID, kinds ...windows.WELL_KNOWN_SID_TYPE) bool {
	return slices.ContainsFunc(kinds, sid.IsWellKnown)
}

// Restrict makes path its owner's alone.
func Restrict(path string) error {
	user, err := windows.GetCurrentProcessToken().GetTokenUser()
	if err != nil {
		return err
	}
	// Full access for the user and the system, passed on to what a folder holds, and nothing inherited from above.
	security, err := windows.SecurityDescriptorFromString("D:P(A;OICI;FA;;;" + user.User.Sid.String() + ")(A;OICI;FA;;;SY)")
	if err != nil {
		return err
	}
	list, _, err := security.DACL()
	if err != nil {
		return err
	}
	const replaced = windows.DACL_SECURITY_INFORMATION | windows.PROTECTED_DACL_SECURITY_INFORMATION
	return windows.SetNamedSecurityInfo(path, windows.SE_FILE_OBJECT, replaced, nil, nil, list, nil)
}
