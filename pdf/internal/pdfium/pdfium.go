// Package pdfium reads the characters of a PDF with PDFium, the PDF library of Chromium.
//
// PDFium runs as WebAssembly. It has no access to files or the network, its memory has a
// limit, and it can be interrupted. It is loaded when the first file is opened.
package pdfium

import (
	"context"
	"errors"
	"fmt"
	"time"

	pdfiumerrors "github.com/klippa-app/go-pdfium/errors"
	"github.com/klippa-app/go-pdfium/references"
	"github.com/klippa-app/go-pdfium/requests"
)

// The reasons why a file cannot be read, besides the end of the context.
var (
	ErrEncrypted = errors.New("it needs a password or a certificate")
	ErrDamaged   = errors.New("the file is damaged or incomplete")
	ErrMemory    = errors.New("it needs too much memory")
	ErrTime      = errors.New("it takes too long to read")
)

// Limits bound the work on one file.
type Limits struct {
	Memory   int           // in bytes
	StepTime time.Duration // to open the file, or to read one page
}

// A File is an open PDF. It is for one goroutine at a time.
type File struct {
	Info
	Pages int

	instance *instance
	document references.FPDF_DOCUMENT
	stepTime time.Duration

	objectsRead int // by readBlanks
}

// Info is what a file declares about itself.
type Info struct{ Title, Author, CreationDate, Language string }

// Open opens a file. The caller must close it.
func Open(ctx context.Context, data []byte, limits Limits) (*File, error) {
	in, err := sharedEngine().newInstance(ctx, limits.Memory)
	if err != nil {
		return nil, fmt.Errorf("starting PDFium: %w", err)
	}
	f := &File{instance: in, stepTime: limits.StepTime}
	if err := f.step(ctx, func() error { return f.open(data) }); err != nil {
		f.Close()
		return nil, err
	}
	return f, nil
}

// Close frees the file's memory.
func (f *File) Close() { f.instance.release() }

func (f *File) open(data []byte) error {
	opened, err := f.instance.OpenDocument(&requests.OpenDocument{File: &data})
	if err != nil {
		return err
	}
	f.document = opened.Document
	count, err := f.instance.FPDF_GetPageCount(&requests.FPDF_GetPageCount{Document: f.document})
	if err != nil {
		return err
	}
	f.Pages = count.PageCount
	f.Info = Info{Title: f.infoText("Title"), Author: f.infoText("Author"), CreationDate: f.infoText("CreationDate")}
	if declared, err := f.instance.FPDFCatalog_GetLanguage(&requests.FPDFCatalog_GetLanguage{Document: f.document}); err == nil {
		f.Language = declared.Language
	}
	return nil
}

// infoText returns an entry of the file's information dictionary, which is optional, or "".
func (f *File) infoText(name string) string {
	text, err := f.instance.FPDF_GetMetaText(&requests.FPDF_GetMetaText{Document: f.document, Tag: name})
	if err != nil {
		return ""
	}
	return text.Value
}

// step calls PDFium within the limits, and turns its error into one of this package.
func (f *File) step(ctx context.Context, call func() error) error {
	limited, cancel := withTicks(ctx, f.stepTime)
	defer cancel()
	keep := context.AfterFunc(limited, f.instance.stop)
	err := call()
	interrupted := !keep()
	switch {
	case ctx.Err() != nil:
		return ctx.Err()
	case f.instance.memory.exceeded:
		return ErrMemory
	case interrupted:
		return ErrTime
	case errors.Is(err, pdfiumerrors.ErrPassword), errors.Is(err, pdfiumerrors.ErrSecurity):
		return ErrEncrypted
	case err != nil: // its text is a number or a stack of WebAssembly functions
		return ErrDamaged
	}
	return nil
}

// withTicks is context.WithTimeout that counts ticks, so that a suspended process does not
// use up the time.
func withTicks(parent context.Context, limit time.Duration) (context.Context, context.CancelFunc) {
	const ticks = 100
	ctx, cancel := context.WithCancel(parent)
	go func() {
		defer cancel()
		for range ticks {
			select {
			case <-time.After(limit / ticks):
			case <-ctx.Done():
				return
			}
		}
	}()
	return ctx, cancel
}
