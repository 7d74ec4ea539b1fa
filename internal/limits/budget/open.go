package budget

import (
	"slices"
	"sync"
)

// openAccounts has the accounts whose fetches have not ended. The pool's clock checks them at
// each tick, which costs less than a timer for each.
type openAccounts struct {
	mu       sync.Mutex
	accounts []*Account
}

func (o *openAccounts) add(a *Account) {
	o.mu.Lock()
	defer o.mu.Unlock()
	a.place = len(o.accounts)
	o.accounts = append(o.accounts, a)
}

func (o *openAccounts) remove(a *Account) {
	o.mu.Lock()
	defer o.mu.Unlock()
	last := len(o.accounts) - 1
	moved := o.accounts[last]
	o.accounts[a.place], moved.place = moved, a.place
	o.accounts[last] = nil
	o.accounts = o.accounts[:last]
}

func (o *openAccounts) check(now reading) {
	o.mu.Lock()
	accounts := slices.Clone(o.accounts)
	o.mu.Unlock()
	for _, a := range accounts {
		a.check(now)
	}
}
