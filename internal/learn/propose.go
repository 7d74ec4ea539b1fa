package learn

import "context"

func (l *learner) propose(ctx context.Context) error { return invalidf("give an example") }
