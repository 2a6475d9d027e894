package session

import (
	"bufio"
	"io"
	"strconv"
	"strings"
)

// Fields reads what a shell script in a session sends: texts that each end with a NUL. After an error, which Err keeps, they are empty.
type Fields struct {
	from *bufio.Reader
	Err  error
}

// NewFields reads from a connection.
func NewFields(from io.Reader) *Fields { return &Fields{from: bufio.NewReader(from)} }

// Text reads one field.
func (f *Fields) Text() (text string) {
	if f.Err == nil {
		text, f.Err = f.from.ReadString(0)
	}
	return strings.TrimSuffix(text, "\x00")
}

// Number is 0 for a field that is no number.
func (f *Fields) Number() int {
	number, _ := strconv.Atoi(f.Text())
	return number
}

// List reads a count, and then that many fields.
func (f *Fields) List() (texts []string) {
	for count := f.Number(); count > 0 && f.Err == nil; count-- {
		texts = append(texts, f.Text())
	}
	return texts
}
