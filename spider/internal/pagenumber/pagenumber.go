// Package pagenumber guesses the URL of the page before another, from its page number or its links.
package pagenumber

import (
	"regexp"
	"slices"
	"strconv"
	"strings"
)

var (
	// The groups are what stands before the number's marker, the marker, the number and the rest.
	inPath = regexp.MustCompile(`(?i)^(.*?)([/_-](?:page|p)[/_-]?|[/_-])([1-9]\d{0,2})(/|\.[a-z]+)?$`)
	// A number after another, or after one of these words, can hardly be an id.
	surelyPaged = regexp.MustCompile(`(?i)(\d|index)[/_-]$|page`)
	pageParam   = regexp.MustCompile(`(?i)page|^p[gn]$`)
	// The groups are what stands before and after the number of a first page.
	firstInPath = regexp.MustCompile(`(?i)^(.*?//.*?/.*?)(?:[/_-]page[/_-]?|_)1(/|\.[a-z]+)?$`)
)

// Previous returns the URLs that the page before this one may have, the likeliest first. A
// number that may be an id, as in /news/7, counts only if the page links to the result.
func Previous(url string, linksTo func(url string) bool) (candidates []string) {
	add := func(sure bool, urls ...string) {
		for _, url := range urls {
			if linksTo(url) {
				candidates = slices.Insert(candidates, 0, url)
			} else if sure {
				candidates = append(candidates, url)
			}
		}
	}
	path, query, hasQuery := strings.Cut(url, "?")
	params := strings.Split(query, "&")
	for i, param := range params {
		name, value, _ := strings.Cut(param, "=")
		n, err := strconv.Atoi(value)
		if err != nil || n < 2 || n > 999 {
			continue
		}
		with := func(param ...string) string {
			return strings.TrimSuffix(path+"?"+strings.Join(slices.Concat(params[:i], param, params[i+1:]), "&"), "?")
		}
		if n == 2 {
			add(pageParam.MatchString(name), with())
		}
		add(pageParam.MatchString(name), with(name+"="+strconv.Itoa(n-1)))
	}

	groups := inPath.FindStringSubmatch(path)
	if groups == nil || groups[3] == "1" {
		return candidates
	}
	before, marker, rest := groups[1], groups[2], groups[4]
	if hasQuery {
		rest += "?" + query
	}
	isHost := strings.Count(before, "/") <= 2
	sure := surelyPaged.MatchString(marker) || !isHost && surelyPaged.MatchString(before[strings.LastIndex(before, "/"):]+marker)
	sure = sure || marker == "_" && strings.HasPrefix(rest, ".") // as in tea_2.html
	n, _ := strconv.Atoi(groups[3])                              // it has only digits
	if n == 2 && !isHost {
		add(sure, before+rest)
	}
	if folder, ok := strings.CutSuffix(before, "/index"); ok && n == 2 {
		add(sure, folder+"/")
	}
	add(sure, before+marker+strconv.Itoa(n-1)+rest)
	return candidates
}

// Unnumbered returns the URL without its page number if that is 1, or else "".
func Unnumbered(url string) string {
	path, query, hasQuery := strings.Cut(url, "?")
	params := strings.Split(query, "&")
	for i, param := range params {
		if name, value, _ := strings.Cut(param, "="); value == "1" && pageParam.MatchString(name) {
			return strings.TrimSuffix(path+"?"+strings.Join(slices.Delete(params, i, i+1), "&"), "?")
		}
	}
	groups := firstInPath.FindStringSubmatch(path)
	if groups == nil {
		return ""
	}
	if hasQuery {
		return groups[1] + groups[2] + "?" + query
	}
	return groups[1] + groups[2]
}
