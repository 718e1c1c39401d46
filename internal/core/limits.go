package core

// Limits on one tree.
const (
	// stepBudget is the number of tokens that one step runs. The rest is left to
	// a continuation, so that the tree can be cancelled and others are served.
	stepBudget = 5_000
	// MaxStreak is the number of tokens that run with no outside command before
	// the tree stops with an incident.
	MaxStreak = 1_000_000
	// MaxCallDepth is the number of instances in a chain of calls.
	MaxCallDepth = 500
	// MaxLoopItems is the number of instances of one multi-instance activity.
	MaxLoopItems = 1_000_000
	// MaxVariables is the number of variables in one scope.
	MaxVariables = 10_000
	// MaxDocuments is the number of documents in one instance.
	MaxDocuments = 10_000
	// MaxAttachment is the size in bytes of a file that is attached to a task.
	MaxAttachment = 10 << 20
	// MaxName is the length in bytes of a job type, a message name, a key or an
	// assignee.
	MaxName = 1_024
	// maxMessage and maxDetails are where error texts are cut, in bytes.
	maxMessage = 4_000
	maxDetails = 64_000

	// inlineBytes is the size above which a value gets a page of its own.
	inlineBytes    = 1_024
	defaultRetries = 3
)
