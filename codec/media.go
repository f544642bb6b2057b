package codec

import (
	"bytes"
	"encoding/base64"
	"image"
	_ "image/gif" // providers take these three formats
	_ "image/jpeg"
	_ "image/png"
	"strings"

	_ "golang.org/x/image/webp" // and this one
)

// attachment adds an image's or a document's measure to r.media, and reports
// whether o is one. A document of plain text is measured into b.
func (r *Reader) attachment(b *Block, kind string, o *value) bool {
	var m Media
	switch kind {
	case "image":
		m = measureImage(r.field(o.get("source"), "data"))
	case "image_url":
		m = measureImage(r.field(o.get("image_url"), "url"))
	case "input_image", "computer_screenshot":
		m = measureImage(r.field(o, "image_url"))
	case "file":
		m = measureDocument(r.field(o.get("file"), "file_data"))
	case "input_file":
		m = measureDocument(r.field(o, "file_data"))
	case "document":
		source := o.get("source")
		form := r.field(source, "type")
		if form == "text" || form == "content" {
			b.UnreadBytes += r.compactLength(source)
			return true
		}
		m = measureDocument(r.field(source, "data"))
	default:
		return false
	}
	r.media = append(r.media, m)
	return true
}

// payload strips the prefix of a data URL.
func payload(data string) string {
	if strings.HasPrefix(data, "data:") {
		_, data, _ = strings.Cut(data, ",")
	}
	return data
}

// looksEncoded reports whether a string of unknown meaning is a file in base64.
func looksEncoded(text string) bool {
	const sample = 1024
	data := payload(text)
	if len(data) < sample {
		return false
	}
	var decoded [sample]byte
	_, err := base64.StdEncoding.Decode(decoded[:], viewBytes(data[:sample]))
	return err == nil
}

func measureImage(data string) Media {
	config, _, err := image.DecodeConfig(base64.NewDecoder(base64.StdEncoding, strings.NewReader(payload(data))))
	if err != nil {
		return Media{}
	}
	return Media{Width: config.Width, Height: config.Height}
}

// bytesPerHiddenPage stands in where a PDF compresses its list of pages.
const bytesPerHiddenPage = 50 << 10

func measureDocument(data string) Media {
	pdf, _ := base64.StdEncoding.AppendDecode(nil, viewBytes(payload(data))) // what did decode is measured
	pages := 0
	for _, mark := range []string{"/Type /Page", "/Type/Page"} {
		pages += bytes.Count(pdf, []byte(mark)) - bytes.Count(pdf, []byte(mark+"s"))
	}
	if pages == 0 {
		pages = 1 + len(pdf)/bytesPerHiddenPage
	}
	return Media{Pages: pages}
}
