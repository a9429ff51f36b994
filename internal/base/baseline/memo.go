package baseline

// MemoPrefix starts the memo that the builder puts after an action's own instructions.
const MemoPrefix = "paddock:"
