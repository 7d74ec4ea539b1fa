package budget

// Disown keeps the account's bodies from being reused after Close, since something may
// still read them.
func (a *Account) Disown() {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.bodies = nil
}
