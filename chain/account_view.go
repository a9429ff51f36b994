package chain

import (
	"encoding/base64"
	"encoding/json"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/gagliardetto/solana-go"

	"paddock/chain/internal/idl"
	"paddock/sandbox"
)

const (
	maxDecodedBytes = 128 << 10
	maxShownBytes   = 10 << 10
)

// padding matches the names of the arrays with which programs leave room to grow. They are most of some accounts.
var padding = regexp.MustCompile(`(?i)padding|^reserved[\d_]*$`)

// View decodes an account: a mint, a token account, or one that its program's IDL describes.
func (r *Registry) View(account *Account) sandbox.AccountView {
	view := sandbox.AccountView{
		Address: account.Address.String(), Exists: true, Lamports: sandbox.Amount(account.Lamports), Program: account.Owner.String(),
	}
	owner, known := r.ByID(account.Owner)
	if known {
		view.ProgramName = owner.Name
	}
	if mint, ok := ParseMint(account); ok {
		view.Type, view.Fields = "Mint", mintFields(mint)
	} else if token, ok := ParseTokenAccount(account); ok {
		view.Type, view.Fields = "TokenAccount", tokenAccountFields(token)
	} else if known && owner.idl != nil && len(account.Data) <= maxDecodedBytes {
		if layout, ok := owner.idl.MatchAccount(account.Data); ok {
			decoded := layout.Decode(account.Data)
			dropPadding(decoded.Fields)
			view.Type, view.Fields = layout.Name, decoded.Fields
			// An account from an older version is shorter, and may have been allocated with room to spare.
			if !decoded.OtherVersion() && !decoded.Padded {
				view.Error = decoded.Problem()
			}
		}
	}
	if view.Type == "" && len(account.Data) > 0 {
		shown := account.Data[:min(len(account.Data), maxShownBytes)]
		view.Data = base64.StdEncoding.EncodeToString(shown)
		view.Error = fmt.Sprintf("not decoded; data holds %d of its %d bytes", len(shown), len(account.Data))
	}
	return view
}

func dropPadding(value any) {
	switch value := value.(type) {
	case map[string]any:
		for name, field := range value {
			if _, isList := field.([]any); isList && padding.MatchString(name) {
				delete(value, name)
			} else {
				dropPadding(field)
			}
		}
	case []any:
		for _, item := range value {
			dropPadding(item)
		}
	}
}

func mintFields(mint Mint) map[string]any {
	return map[string]any{
		"supply": strconv.FormatUint(mint.Supply, 10), "decimals": strconv.Itoa(int(mint.Decimals)),
		"mintAuthority": keyOrNil(mint.MintAuthority), "freezeAuthority": keyOrNil(mint.FreezeAuthority),
		"extensions": extensionNames(mint.Extensions),
	}
}

func tokenAccountFields(token TokenAccount) map[string]any {
	return map[string]any{
		"mint": token.Mint.String(), "owner": token.Owner.String(), "amount": strconv.FormatUint(token.Amount, 10),
		"delegate": keyOrNil(token.Delegate), "closeAuthority": keyOrNil(token.CloseAuthority),
		"frozen": token.Frozen, "native": token.Native, "extensions": extensionNames(token.Extensions),
	}
}

func keyOrNil(key *solana.PublicKey) any {
	if key == nil {
		return nil
	}
	return key.String()
}

// extensionsByNumber names Token-2022's extensions.
var extensionsByNumber = strings.Fields(`uninitialized transferFeeConfig transferFeeAmount mintCloseAuthority
	confidentialTransferMint confidentialTransferAccount defaultAccountState immutableOwner memoTransfer nonTransferable
	interestBearingConfig cpiGuard permanentDelegate nonTransferableAccount transferHook transferHookAccount
	confidentialTransferFeeConfig confidentialTransferFeeAmount metadataPointer tokenMetadata groupPointer tokenGroup
	groupMemberPointer tokenGroupMember confidentialMintBurn scaledUiAmount pausable pausableAccount permissionedBurn`)

func extensionNames(numbers []uint16) []any {
	named := make([]any, len(numbers))
	for i, number := range numbers {
		if named[i] = strconv.Itoa(int(number)); int(number) < len(extensionsByNumber) {
			named[i] = extensionsByNumber[number]
		}
	}
	return named
}

// AccountTypes lists the kinds of account that the program keeps.
func (p *Program) AccountTypes() []sandbox.AccountType {
	types := []sandbox.AccountType{}
	if p.idl != nil {
		for _, layout := range p.idl.Accounts {
			types = append(types, sandbox.AccountType{Name: layout.Name, Filters: filterable(layout)})
		}
	}
	return types
}

// filterable lists an account's own plain fields at fixed offsets, and the addresses one struct down.
func filterable(layout *idl.Layout) []string {
	paths := []string{}
	for _, field := range layout.Fields {
		if _, _, fixed := layout.Offset(field.Name); !fixed {
			break
		}
		if isFilterable(field.Type) && !padding.MatchString(field.Name) {
			paths = append(paths, field.Name)
		}
		for _, inner := range field.Type.Fields {
			if _, _, fixed := layout.Offset(field.Name + "." + inner.Name); fixed && inner.Type.Kind == idl.PublicKey {
				paths = append(paths, field.Name+"."+inner.Name)
			}
		}
	}
	return paths
}

func isFilterable(t *idl.Type) bool {
	size, fixed := t.Size()
	return fixed && size <= solana.PublicKeyLength && slices.Contains([]idl.Kind{idl.Bool, idl.Uint, idl.Int, idl.PublicKey, idl.Enum}, t.Unwrapped().Kind)
}

// Filters match the program's accounts of a type whose fields have the given values. The first matches the type.
func (p *Program) Filters(accountType string, where map[string]string) ([]Filter, error) {
	var layout *idl.Layout
	if p.idl != nil {
		layout, _ = p.idl.AccountType(accountType)
	}
	if layout == nil {
		var known []string
		for _, t := range p.AccountTypes() {
			known = append(known, t.Name)
		}
		return nil, sandbox.Refuse(sandbox.CodeRequestInvalid, "%s has no account type %.60q.", p.Name, accountType).
			WithHint("Use one of: %s.", strings.Join(known, ", "))
	}
	filters := []Filter{{Bytes: layout.Discriminator}}
	for _, path := range slices.Sorted(maps.Keys(where)) {
		offset, t, ok := layout.Offset(path)
		if !ok || !isFilterable(t) {
			return nil, sandbox.Refuse(sandbox.CodeRequestInvalid, "A %s cannot be found by %.60q.", layout.Name, path).
				WithHint("Use one of: %s.", strings.Join(filterable(layout), ", "))
		}
		text, _ := json.Marshal(strings.TrimSpace(where[path])) // A string always marshals.
		value, err := t.Encode(text)
		if err != nil {
			return nil, sandbox.Refuse(sandbox.CodeRequestInvalid, "The value for %.60s is wrong: %v.", path, err).WithHint("Write it as a read of the account shows it.")
		}
		filters = append(filters, Filter{Offset: uint64(offset), Bytes: value})
	}
	return filters, nil
}
