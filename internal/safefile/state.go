package safefile

import "os"

// ReadOptional decodes a versioned file that the program can do without, so a missing or damaged one
// is merely not found. Only one from a newer release is an error.
func ReadOptional(path string, newest int, value any) (found bool, err error) {
	var header struct {
		Version int `json:"version"`
	}
	if ReadJSON(path, &header) != nil {
		return false, nil
	}
	if err := CheckVersion(path, header.Version, newest); err != nil {
		return false, err
	}
	return ReadJSON(path, value) == nil, nil
}

// Stamp tells one content of a file from the next, without reading it.
type Stamp struct{ info os.FileInfo }

// StampOf returns the stamp of a file, which may be missing.
func StampOf(path string) Stamp {
	info, _ := os.Stat(path)
	return Stamp{info}
}

// Same reports whether the file did not change between the two.
func (s Stamp) Same(other Stamp) bool {
	a, b := s.info, other.info
	if a == nil || b == nil {
		return a == b
	}
	return os.SameFile(a, b) && a.ModTime().Equal(b.ModTime()) && a.Size() == b.Size()
}
