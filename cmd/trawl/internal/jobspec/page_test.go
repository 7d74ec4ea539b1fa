package jobspec

import (
	"reflect"
	"testing"

	"github.com/trawl/trawl"
)

func TestAPagesItemIsWhatEmitWouldWrite(t *testing.T) {
	for _, text := range []string{"", "plain", `"a" \ <b> & c`, "标题\u2028\x01", "not UTF-8: \xff"} {
		data := pageData{Status: 203, Title: text, ContentType: "text/" + text}
		var got, want trawl.Output
		data.emit(&got)
		want.Emit("page", data)
		if !reflect.DeepEqual(got.Items, want.Items) {
			t.Errorf("got %s, want %s", got.Items[0].Data, want.Items[0].Data)
		}
	}
}
