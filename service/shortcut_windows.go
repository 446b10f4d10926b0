package service

import (
	"cmp"
	"errors"
	"fmt"
	"runtime"
	"syscall"
	"unsafe"

	"golang.org/x/sys/windows"
)

// Positions in the method tables of IUnknown, IShellLinkW and IPersistFile (shobjidl_core.h, objidl.h).
const (
	methodQueryInterface = 0
	methodRelease        = 2
	methodSetArguments   = 11
	methodSetShowCmd     = 15
	methodSetPath        = 20
	methodSave           = 6
)

type comObject struct{ methods *[methodSetPath + 1]uintptr }

//go:uintptrescapes
func (o *comObject) call(method int, args ...uintptr) error {
	result, _, _ := syscall.SyscallN(o.methods[method], append([]uintptr{uintptr(unsafe.Pointer(o))}, args...)...)
	return comError(result)
}

func (o *comObject) callWithText(method int, text string) error {
	wide, err := windows.UTF16PtrFromString(text)
	if err != nil {
		return err
	}
	return o.call(method, uintptr(unsafe.Pointer(wide)))
}

func (o *comObject) release() { _ = o.call(methodRelease) }

func comError(result uintptr) error {
	if int32(result) < 0 {
		return fmt.Errorf("shell error %#x", uint32(result))
	}
	return nil
}

// oleGUID returns one of the identifiers that the shell shares with OLE.
func oleGUID(id uint32) *windows.GUID {
	return &windows.GUID{Data1: id, Data4: [8]byte{0: 0xc0, 7: 0x46}}
}

// writeShortcut saves a .lnk file that starts target minimised.
func writeShortcut(path, target, arguments string) error {
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	err := windows.CoInitializeEx(0, windows.COINIT_APARTMENTTHREADED)
	if err != nil && !errors.Is(err, syscall.Errno(windows.S_FALSE)) {
		return err
	}
	defer windows.CoUninitialize()

	shellLink, iShellLinkW, iPersistFile := oleGUID(0x21401), oleGUID(0x214f9), oleGUID(0x10b)
	var link, file *comObject
	result, _, _ := windows.NewLazySystemDLL("ole32.dll").NewProc("CoCreateInstance").Call(
		uintptr(unsafe.Pointer(shellLink)), 0, windows.CLSCTX_INPROC_SERVER,
		uintptr(unsafe.Pointer(iShellLinkW)), uintptr(unsafe.Pointer(&link)))
	if err := comError(result); err != nil {
		return err
	}
	defer link.release()
	if err := cmp.Or(
		link.callWithText(methodSetPath, target),
		link.callWithText(methodSetArguments, arguments),
		link.call(methodSetShowCmd, windows.SW_SHOWMINNOACTIVE),
	); err != nil {
		return err
	}
	if err := link.call(methodQueryInterface, uintptr(unsafe.Pointer(iPersistFile)), uintptr(unsafe.Pointer(&file))); err != nil {
		return err
	}
	defer file.release()
	wide, err := windows.UTF16PtrFromString(path)
	if err != nil {
		return err
	}
	const remember = 1
	return file.call(methodSave, uintptr(unsafe.Pointer(wide)), remember)
}
