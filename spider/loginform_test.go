package spider_test

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"mime"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/chromedp"

	"github.com/trawl/trawl"
	"github.com/trawl/trawl/fetch"
	"github.com/trawl/trawl/internal/testing/testserver"
)

// A formCase is a page at /dir/login?from=1, and the request that its first form makes once
// the secret is typed in the field pw. Chromium must make the same one.
type formCase struct {
	name, page, want string
	charset          string // of the page, if not UTF-8
	secret           string // the name of the secret, if not OTHER
	chromium         string // what Chromium 156 sends instead, where it departs from the standard
}

const (
	postForm = `<form method=post action=in><input type=password name=pw>`
	posted   = "POST /dir/in application/x-www-form-urlencoded pw=other-secret"
)

func formPart(name, value string) string {
	return "--B\r\nContent-Disposition: form-data; name=\"" + name + "\"\r\n\r\n" + value + "\r\n"
}

var formCases = []formCase{
	{name: "the form attribute", want: "POST /dir/in application/x-www-form-urlencoded before=1&pw=other-secret&after=2",
		page: `<input form=f name=before value=1><form id=f method=post action=in><input type=password name=pw><input name=a form=g><input name=b form=""></form>
			<form id=g><input form=f name=after value=2></form><input name=c>`},
	{name: "an id that another element has first", want: posted,
		page: `<p id=f></p><form id=f method=post action=in><input type=password name=pw></form><input form=f name=a>`},
	{name: "forms between rows", want: posted + "&a=1",
		page: `<table><tr><td><input name=early></tr><form method=post action=in><tr><td><input type=password name=pw></tr><input name=x type=hidden disabled>
			<tr><td><input name=a value=1></tr></form><form><tr><td><input name=other></tr></form></table>`},
	{name: "a control moved out of a table", want: "POST /dir/in application/x-www-form-urlencoded a=1&pw=other-secret&b=2",
		page: `<table><form method=post action=in><tr><td><input type=password name=pw></tr><input name=a value=1></table><input name=b value=2></form><input name=c>`},
	{name: "a form that a div ends", want: posted + "&a=1", page: `<div>` + postForm + `</div><input name=a value=1></form><input name=b>`},
	{name: "an end tag inside a div", want: posted + "&a=1", page: postForm + `<div></form><input name=a value=1></div><input name=b>`},
	{name: "a nested form", want: posted + "&a=1", page: postForm + `<form action=no><input name=a value=1></form><input name=b></form>`},
	{name: "what is no control", want: posted + "&z=",
		page: postForm + `<template><input name=a></form></template><!-- </form> --><svg><input name=b /><title/></svg><output name=c>1</output>
			<object name=d></object><fieldset name=e></fieldset><input value=1><script>"</form>"</script><INPUT/NAME=z>`},
	{name: "the default button", want: posted + "&go=1",
		page: postForm + `<button type=button name=a></button><input type=reset name=b><input type=button name=c><button name=d disabled></button>
			<button commandfor=x command=close name=e></button><button type=odd name=go value=1></button><input type=submit name=f>`},
	{name: "a default button with no name", want: posted, page: postForm + `<button>In</button><button name=register value=1>Up</button>`},
	{name: "a button with no value", want: posted + "&go=Submit", page: postForm + `<input type=SUBMIT name=go>`},
	{name: "an image button", want: posted + "&go.x=0&go.y=0", page: postForm + `<input type=image name=go value=v><input type=image name=no>`},
	{name: "an image button with no name", want: posted + "&x=0&y=0", page: postForm + `<input type=image>`},
	{name: "the button's settings", want: "POST /other text/plain pw=other-secret\r\n", chromium: "POST /other text/plain pw=other-secret",
		page: `<form method=get action=in><input type=password name=pw><button formaction=/other formmethod=POST formenctype=TEXT/plain></button>`},
	{name: "an empty formaction", want: "POST /dir/login?from=1 application/x-www-form-urlencoded pw=other-secret", page: postForm + `<button formaction="">`},
	{name: "disabled", want: posted + "&legend=1",
		page: postForm + `<input name=a disabled><fieldset disabled><p><legend><input name=b></legend></p><legend><input name=legend value=1></legend>
			<legend><input name=c></legend><fieldset><legend><input name=d></legend></fieldset><button name=e></button></fieldset>`},
	{name: "a datalist", want: posted, chromium: posted + "&a=1", page: postForm + `<datalist><select name=a><option>1</select></datalist>`},
	{name: "selects", want: posted + "&first=2&last=3&many=1&many=3&text=a+b%C2%A0&blank=",
		page: postForm + `<select name=first><optgroup disabled><option>0</optgroup><option disabled>1<option>2</select>
			<select name=last><option selected>1<option>2<option selected>3</select>
			<select name=many multiple><option selected>1<option selected disabled>2<option selected>3</select>
			<select name=none multiple><option>1</select><select name=list size=2><option>1</select><select name=empty></select>
			<select name=prompt><option selected disabled>Choose<option>1</select>
			<select name=text><option label=l> a <script>1</script>` + "\n" + ` b&nbsp; </select><select name=blank><option value="">x</select>`},
	{name: "checkboxes and radios", want: posted + "&a=on&c=&c=2&r=2&s=on",
		page: postForm + `<input type=checkbox name=a checked><input type=checkbox name=b><input type=checkbox name=c value="" checked><input type=checkbox name=c value=2 checked>
			<input type=radio name=r value=1 checked><input type=radio name=r value=2 checked><input type=radio name=r value=3><input type=radio name=s checked><input type=radio name=t>`},
	{name: "newlines", want: posted + "&t=%0D%0Aa%0D%0Ab%0D%0Ac%3Cb%3E&h%0D%0A=1%0D%0A2&i=12",
		page: postForm + "<textarea name=t>\n\na\r\nb&#13;c<b></textarea><input type=hidden name='h\n' value='1\n2'><input name=i value='1\n2'>"},
	{name: "escapes", secret: "TOKEN", want: "POST /dir/in application/x-www-form-urlencoded pw=t0k%26n+%22x%22%2Fy&a+b=*-._%7E%2B%25%24%7Benv%3ATOKEN%7D",
		page: postForm + `<input name="a b" value="*-._~+%${env:TOKEN}">`},
	{name: "dirname", want: posted + "&a=&a.dir=rtl&b=%D7%90&b.dir=rtl&c=x&c.dir=ltr&d=&d.dir=ltr&e=on",
		page: postForm + `<div dir=rtl><input name=a dirname=a.dir></div><input name=b dir=auto value=א dirname=b.dir><textarea name=c dirname=c.dir>x</textarea>
			<div dir=rtl><input type=tel name=d dirname=d.dir></div><input type=checkbox checked name=e dirname=e.dir>`},
	{name: "text is sanitized", want: posted + "&u=a&e=a%40b&m=a%40b%2Cc%40d&n=1e3&o=&c=%23aabbcc&k=%23000000&x=+a",
		page: postForm + `<input type=url name=u value=" a "><input type=email name=e value=" a@b "><input type=email multiple name=m value="a@b , c@d">
			<input type=number name=n value=1e3><input type=number name=o value=+1><input type=color name=c value=#AABBCC><input type=color name=k><input type=odd name=x value=" a&#10;">`},
	{name: "ranges are sanitized", want: posted + "&a=50&b=10&c=0.3&d=6&e=2.5&f=5",
		page: postForm + `<input type=range name=a><input type=range name=b max=10 value=99><input type=range name=c min=0 step=0.1 value=0.25>
			<input type=range name=d min=0 max=8 step=3 value=8><input type=range name=e max=5 step=any><input type=range name=f min=5 max=1>`},
	{name: "times are sanitized", want: posted + "&a=2024-02-29&b=&c=&d=2020-W53&e=&f=&g=09%3A30%3A00&h=2024-01-02T03%3A04",
		page: postForm + `<input type=date name=a value=2024-02-29><input type=date name=b value=2023-02-29><input type=month name=c value=2024-13>
			<input type=week name=d value=2020-W53><input type=week name=e value=2021-W53><input type=time name=f value=24:00><input type=time name=g value=09:30:00>
			<input type=datetime-local name=h value="2024-01-02 03:04:00">`},
	{name: "a file, URL-encoded", want: posted + "&f=", page: postForm + `<input type=file name=f value=x>`},
	{name: "multipart", secret: "TOKEN",
		page: `<form method=post action=in enctype=multipart/form-data><input type=password name=pw><textarea name='a"&#10;'>1` + "\n" + `2</textarea><input type=file name=f>`,
		want: "POST /dir/in multipart/form-data; boundary=B " + formPart("pw", token) + formPart("a%22%0D%0A", "1\r\n2") +
			"--B\r\nContent-Disposition: form-data; name=\"f\"; filename=\"\"\r\nContent-Type: application/octet-stream\r\n\r\n\r\n--B--\r\n"},
	{name: "multipart in GBK", charset: "gbk", secret: "WORDS",
		page: `<form method=post action=in enctype=multipart/form-data><input type=password name=pw><input name=&#x4e2d; value=&#x1f600;><input name=echo value=&#x829d;&#x9ebb;&#x5f00;&#x95e8;>`,
		want: "POST /dir/in multipart/form-data; boundary=B " + formPart("pw", wordsInGBK) + formPart("\xd6\xd0", "&#128512;") + formPart("echo", wordsInGBK) + "--B--\r\n"},
	{name: "plain text in GBK", charset: "gbk", secret: "WORDS", want: "POST /dir/in text/plain pw=" + wordsInGBK + "\r\na=b&c\r\n",
		page: `<form method=post action=in enctype=text/plain><input type=password name=pw><input name=a value=b&amp;c>`},
	{name: "an unknown enctype", want: posted, page: `<form method=post action=in enctype=application/json><input type=password name=pw>`},
	{name: "accept-charset", secret: "WORDS", want: "POST /dir/in application/x-www-form-urlencoded pw=%8E%C5%96%83%26%2324320%3B%26%2338376%3B&_CHARSET_=Shift_JIS&_charset_=x&y=%5C%81%7C",
		page: `<form method=post action=in accept-charset="odd,sjis utf-8"><input type=password name=pw><input type=hidden name=_CHARSET_ value=x><input name=_charset_ value=x><input name=y value=¥−>`},
	{name: "an unknown accept-charset", charset: "gb2312", want: posted + "&_charset_=GBK",
		page: `<form method=post action=in accept-charset=odd><input type=password name=pw><input type=hidden name=_charset_>`},
	{name: "UTF-16 is sent as UTF-8", charset: "latin1", want: posted + "&_charset_=UTF-8&a=%C3%A9",
		page: "<form method=post action=in accept-charset=utf-16><input type=password name=pw><input type=hidden name=_charset_><input name=a value=\xe9>"},
	{name: "GET", charset: "gbk", secret: "WORDS", want: "GET /dir/in?pw=%D6%A5%C2%E9%BF%AA%C3%C5&a=b+c  ",
		page: `<form method=GET action="in?old=1#top" enctype=multipart/form-data><input type=password name=pw><input name=a value="b c">`},
	{name: "a base", want: "POST /base/in?q=1 application/x-www-form-urlencoded pw=other-secret",
		page: `<base href=/base/><form method=post action=" in?q=1 "><input type=password name=pw>`},
	{name: "an empty action", want: "POST /dir/login?from=1 application/x-www-form-urlencoded pw=other-secret",
		page: `<base href=/base/><form method=post action=""><input type=password name=pw>`},
}

const wordsInGBK = "\xd6\xa5\xc2\xe9\xbf\xaa\xc3\xc5"

// serve returns the URL of the case's page, and a channel for the form's request.
func (c formCase) serve(t *testing.T) (string, <-chan string) {
	const path = "/dir/login?from=1"
	sent := make(chan string, 1)
	site := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", "text/html; charset="+cmp.Or(c.charset, "utf-8"))
		if r.Method == http.MethodGet && r.RequestURI == path {
			fmt.Fprint(w, "<!doctype html>", c.page)
			return
		}
		if r.URL.Path == "/favicon.ico" {
			return
		}
		origin := "http://" + r.Host
		if r.Referer() != origin+path || (r.Header.Get("Origin") == origin) != (r.Method == http.MethodPost) {
			t.Errorf("a %s with the Referer %q and the Origin %q", r.Method, r.Referer(), r.Header.Get("Origin"))
		}
		body, _ := io.ReadAll(r.Body)
		request := fmt.Sprintf("%s %s %s %s", r.Method, r.RequestURI, r.Header.Get("Content-Type"), body)
		if _, params, _ := mime.ParseMediaType(r.Header.Get("Content-Type")); params["boundary"] != "" {
			request = strings.ReplaceAll(request, params["boundary"], "B")
		}
		sent <- request
	}))
	t.Cleanup(site.Close)
	return site.URL + path, sent
}

// logIn runs a login alone, and returns its last request as the engine sees it.
func logIn(t *testing.T, login string) (sealed *trawl.Request, err error) {
	t.Helper()
	client, err := fetch.New(fetch.Config{})
	if err != nil {
		t.Fatal(err)
	}
	defer client.Close()
	s := load(t, "login: "+login+"\nstart: h.test\nparsers: {p: {}}").Spider
	var next trawl.Fetcher = client
	if s.Wrap != nil {
		next = s.Wrap(next)
	}
	err = s.Login(t.Context(), trawl.FetcherFunc(func(ctx context.Context, req *trawl.Request) (*trawl.Response, error) {
		sealed = req
		return next.Fetch(ctx, req)
	}))
	return sealed, err
}

func TestFormSubmission(t *testing.T) {
	t.Parallel()
	for _, c := range formCases {
		t.Run(c.name, func(t *testing.T) {
			url, sent := c.serve(t)
			placeholder := "${env:" + cmp.Or(c.secret, "OTHER") + "}"
			sealed, err := logIn(t, fmt.Sprintf("{url: %q, form: {pw: %q}}", url, placeholder))
			if err != nil {
				t.Fatal(err)
			}
			if got := <-sent; got != c.want {
				t.Errorf("got  %q\nwant %q", got, c.want)
			}
			visible := sealed.URL + string(sealed.Body)
			for _, spelling := range []string{"other-secret", "t0k", "芝麻", wordsInGBK, "%D6%A5", "%8E%C5"} {
				if strings.Contains(visible, spelling) || !strings.Contains(visible, placeholder) {
					t.Fatalf("the secret is not masked in %q", visible)
				}
			}
		})
	}
}

func TestChromiumSubmitsTheSameForms(t *testing.T) {
	t.Parallel()
	path, dir := testserver.Chromium(t), testserver.Dir(t)
	ctx, cancel := context.WithTimeout(context.Background(), 10*time.Minute)
	defer cancel()
	ctx, cancel = chromedp.NewExecAllocator(ctx, append(chromedp.DefaultExecAllocatorOptions[:],
		chromedp.ExecPath(path), chromedp.UserDataDir(dir), chromedp.Env("TMPDIR="+dir), chromedp.StartTimeout(2*time.Minute),
		chromedp.DisableGPU, chromedp.Flag("no-sandbox", os.Geteuid() == 0), chromedp.Flag("no-proxy-server", true), chromedp.Flag("lang", "en-US"),
		chromedp.Flag("disable-component-update", true), chromedp.Flag("host-resolver-rules", "MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"))...)
	defer cancel()
	ctx, cancel = chromedp.NewContext(ctx)
	defer cancel()
	const submit = `{
		const field = document.querySelector("[name=pw]"), form = field.form;
		field.value = %q;
		form.noValidate = true;
		// The answer goes to a frame, so that it cannot interrupt the next page.
		form.target = "answer";
		document.body.append(Object.assign(document.createElement("iframe"), {name: form.target}));
		const button = [...document.querySelectorAll("button, input")].find(e => e.form == form && /submit|image/.test(e.type) && !e.matches(":disabled"));
		form.requestSubmit(button);
		"done"
	}`
	for _, c := range formCases {
		t.Run(c.name, func(t *testing.T) {
			url, sent := c.serve(t)
			if err := chromedp.Do(ctx, chromedp.Navigate(url)); err != nil {
				t.Fatal(err)
			}
			secret, _ := getenv(cmp.Or(c.secret, "OTHER"))
			if _, err := chromedp.Run(ctx, chromedp.Evaluate[string](fmt.Sprintf(submit, secret))); err != nil {
				t.Fatal(err)
			}
			select {
			case got := <-sent:
				if got != c.want && got != c.chromium {
					t.Errorf("Chromium %q\nwant     %q", got, c.want)
				}
			case <-ctx.Done():
				t.Fatal("Chromium sent nothing")
			}
		})
	}
}

func TestFillingInAForm(t *testing.T) {
	t.Parallel()
	const post = "POST /dir/in application/x-www-form-urlencoded "
	for _, c := range []struct{ page, login, want string }{
		{postForm + `<button name=go value=in></button><button name=go value=up formaction=up></button>`, `form: {pw: x, go: up}`,
			"POST /dir/up application/x-www-form-urlencoded pw=x&go=up"},
		{postForm + `<button name=first></button><input type=image name=go>`, `form: {pw: x, go.x: 5}`, post + "pw=x&go.x=5&go.y=0"},
		{postForm + `<input type=hidden name=keep value=0><input type=checkbox name=keep value=1><input name=z>`, `form: {extra: 1, keep: [a, b], pw: x}`,
			post + "pw=x&keep=a&keep=b&z=&extra=1"},
		{postForm + `<noscript><input type=hidden name=nojs value=1></noscript>`, `form: {pw: x}`, post + "pw=x&nojs=1"},
		{`<template><form method=post action=no><input name=pw></form></template>` + postForm, `form: {pw: x}`, post + "pw=x"},
		{`<template>` + postForm + `</form></template>`, `form: {pw: x}`, post + "pw=x"},
		{`<form><input name=pw></form><div id=box>` + postForm, `form: {pw: x}, select: "#box"`, post + "pw=x"},
		{`<form action=in><input type=password name=pw>`, `form: {pw: x}`, post + "pw=x"},
		{`<form action=in><input name=key>`, `form: {key: "${env:OTHER}"}`, post + "key=other-secret"},
		{`<form action=in><input name=age>`, `form: {age: 20}`, "GET /dir/in?age=20  "},
	} {
		url, sent := formCase{page: c.page}.serve(t)
		if _, err := logIn(t, fmt.Sprintf("{url: %q, %s}", url, c.login)); err != nil {
			t.Errorf("%s: %v", c.page, err)
		} else if got := <-sent; got != c.want {
			t.Errorf("%s:\ngot  %q\nwant %q", c.page, got, c.want)
		}
	}
	url, _ := formCase{page: `<form method=dialog><input name=pw>`}.serve(t)
	_, err := logIn(t, fmt.Sprintf("{url: %q, form: {pw: x}}", url))
	wantError(t, err, "only closes a dialog")
}

func TestAFormWithNoActionKeepsTheSecretInItsURL(t *testing.T) {
	t.Parallel()
	site := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Query().Get("key") != token || strings.Contains(r.Referer(), "t0k") {
			t.Errorf("%s %s from %q", r.Method, r.URL, r.Referer())
		}
		if r.Method == http.MethodGet {
			fmt.Fprint(w, `<html><form method=post><input type=password name=pw>`)
		}
	}))
	defer site.Close()
	sealed, err := logIn(t, `{url: "`+site.URL+`/?key=${env:TOKEN}", form: {pw: x}}`)
	if err != nil || sealed.Method != http.MethodPost || strings.Contains(sealed.URL, "t0k") {
		t.Errorf("%+v (%v)", sealed, err)
	}
}
