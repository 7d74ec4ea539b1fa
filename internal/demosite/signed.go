package demosite

import (
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"net/http"
	"strconv"
	"strings"
	"sync"
	"time"
)

// SigningKey is the key of the signed API.
const SigningKey = "demo-signing-key"

// usesPerToken makes a token expire in the middle of even a short crawl.
const usesPerToken = 4

// signedAPI has the shops for a client that logs in and signs each request.
type signedAPI struct {
	shops []*shop

	mu       sync.Mutex
	usesLeft map[string]int // by token
}

func serveSignedAPI(mux *http.ServeMux, shops []*shop) {
	api := &signedAPI{shops: shops, usesLeft: map[string]int{}}
	mux.HandleFunc("POST /signed/token", api.logIn)
	mux.HandleFunc("GET /signed/shops", api.list)
}

func (api *signedAPI) logIn(w http.ResponseWriter, r *http.Request) {
	var given struct{ Password string }
	if json.NewDecoder(r.Body).Decode(&given) != nil || given.Password != Password {
		http.Error(w, "wrong password", http.StatusUnauthorized)
		return
	}
	token := rand.Text()
	api.mu.Lock()
	defer api.mu.Unlock()
	api.usesLeft[token] = usesPerToken
	w.Header().Set("Content-Type", "application/json")
	fmt.Fprintf(w, `{"access_token": %q, "expires_in": 300}`, token)
}

func (api *signedAPI) useToken(r *http.Request) bool {
	token := strings.TrimPrefix(r.Header.Get("Authorization"), "Bearer ")
	api.mu.Lock()
	defer api.mu.Unlock()
	if api.usesLeft[token] == 0 {
		return false
	}
	api.usesLeft[token]--
	return true
}

// isSigned checks that "ts" is recent, and that "sign" is the HMAC of the method, the path
// and the other parameters in order.
func isSigned(r *http.Request) bool {
	query := r.URL.Query()
	given, _ := hex.DecodeString(query.Get("sign"))
	query.Del("sign")
	mac := hmac.New(sha256.New, []byte(SigningKey))
	fmt.Fprintf(mac, "%s\n%s\n%s", r.Method, r.URL.Path, query.Encode())
	sent, _ := strconv.ParseInt(query.Get("ts"), 10, 64)
	return hmac.Equal(given, mac.Sum(nil)) && time.Since(time.Unix(sent, 0)).Abs() < time.Minute
}

func (api *signedAPI) list(w http.ResponseWriter, r *http.Request) {
	if !isSigned(r) {
		http.Error(w, "bad signature", http.StatusForbidden)
		return
	}
	if !api.useToken(r) {
		http.Error(w, "the token has expired", http.StatusUnauthorized)
		return
	}
	page, _ := strconv.Atoi(r.FormValue("page"))
	first := min(max(page-1, 0), len(api.shops)) * perPage
	answer := map[string]any{"next": nil}
	shops := []map[string]any{}
	for i := first; i < min(first+perPage, len(api.shops)); i++ {
		shops = append(shops, map[string]any{"id": api.shops[i].ID, "name": api.shops[i].Name})
	}
	answer["shops"] = shops
	if first+perPage < len(api.shops) {
		answer["next"] = max(page, 1) + 1
	}
	w.Header().Set("Content-Type", "application/json")
	_ = json.NewEncoder(w).Encode(answer) // only a client that has gone can fail it
}
