package form

import (
	"net/url"
	"slices"
	"strings"
	"testing"

	"github.com/trawl/trawl/internal/web/dom"
)

// Package spider compares whole requests with Chromium's.
func FuzzAGivenValueIsSentOnce(f *testing.F) {
	f.Add(`<table><form><tr><td><input name=q><input name=q type=radio dirname=q><input type=image name=q></form>`)
	f.Add(`<form id=a><select name=q multiple><option selected>1<option selected>2</select></form><button form=a name=q>`)
	f.Add(`<template><form><input type=range name=r min=-1e308 max=1e308 step=1e-320><input type=week name=w value=0000-W00>`)
	f.Fuzz(func(t *testing.T, page string) {
		forms, _ := Find([]byte(strings.ToValidUTF8(page, "")), "utf-8", dom.MustCSS("form"))
		for _, form := range forms {
			s := form.Submit([]Entry{textEntry("q", "a&b")})
			parts, _ := Encoder{Type: URLEncoded}.Encode(s.Entries)
			var body string
			for _, part := range parts {
				body += part.Text
			}
			if sent, err := url.ParseQuery(body); err != nil || !slices.Equal(sent["q"], []string{"a&b"}) {
				t.Errorf("%s (%v)", body, err)
			}
		}
	})
}
