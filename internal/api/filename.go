package api

import (
	"mime"
	"mime/multipart"

	"golang.org/x/net/html/charset"

	"github.com/potok/potok/internal/fault"
)

// FileName returns the name of an uploaded file, with its folders. It reads
// RFC 2047 too, in which .NET and others send a name that is not ASCII.
func FileName(part *multipart.Part) (string, error) {
	_, disposition, _ := mime.ParseMediaType(part.Header.Get("Content-Disposition")) // a plain field has no name
	words := mime.WordDecoder{CharsetReader: charset.NewReaderLabel}
	name, err := words.DecodeHeader(disposition["filename"])
	if err != nil {
		return "", fault.Errorf("the file name %.200q cannot be read: %w", disposition["filename"], err)
	}
	return name, nil
}
