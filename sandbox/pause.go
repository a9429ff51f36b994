package sandbox

// PauseRequest asks for a pause of some sandboxes.
type PauseRequest struct {
	Selection
	// ExitsOnly still lets agents sell and withdraw. For a sandbox in a full pause that is a resume.
	ExitsOnly bool `json:"exitsOnly,omitempty"`
}
