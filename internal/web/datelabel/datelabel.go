// Package datelabel has the words that tell a date of publication from a date of update.
package datelabel

import (
	"slices"
	"strings"
)

// Published and Updated are the words, in lower case, that say so even in a page's running text.
var (
	Published = []string{
		"publi", "posted", "written", "created", "asked", "veröffentlicht", "erstellt", "erschienen", "pubblicato", "geplaatst",
		"opublikowan", "dodano", "vydáno", "julkaistu", "опубликован", "опублікован",
		"发布", "發布", "發佈", "发表", "發表", "发稿", "公開", "投稿", "配信", "掲載", "発表", "입력", "등록",
	}
	Updated = []string{
		"updat", "modifi", "edited", "revised", "reviewed", "aktuali", "geändert", "mis à jour", "mise à jour", "actuali", "atuali", "aggiorna",
		"bijgewerkt", "gewijzigd", "uppdater", "oppdater", "opdater", "päivitetty", "frissít", "güncel", "обновл", "оновл",
		"更新", "修改", "编辑于", "수정",
	}
)

// These say so only in a name or a label. In running text, "编辑" is mostly the editor, and
// "创建" the founding of a company.
var (
	publishedInNames = []string{"pubdate", "creat", "发佈", "创建", "創建", "作成", "작성"}
	updatedInNames   = []string{"modif", "lastmod", "à jour", "编辑", "編輯", "編集"}
)

// NamesPublication reports whether a name or a label, such as "createdAt", has a word for publication.
func NamesPublication(name string) bool {
	return hasAny(name, Published) || hasAny(name, publishedInNames)
}

// NamesUpdate reports whether a name or a label, such as "last_modified", has a word for an update.
func NamesUpdate(name string) bool { return hasAny(name, Updated) || hasAny(name, updatedInNames) }

func hasAny(name string, words []string) bool {
	name = strings.ToLower(name)
	return slices.ContainsFunc(words, func(word string) bool { return strings.Contains(name, word) })
}
