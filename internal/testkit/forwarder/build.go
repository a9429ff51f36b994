// Package forwarder gives tests a hostile on-chain program: it makes any inner call that it is told to.
// It is compiled from C when the tests run, and needs no Solana toolchain.
package forwarder

import (
	"bytes"
	"context"
	"debug/elf"
	_ "embed"
	"encoding/binary"
	"errors"
	"fmt"
	"os/exec"
	"testing"

	"github.com/stretchr/testify/require"

	"paddock/internal/testkit/testenv"
)

//go:embed program/forwarder.c
var source []byte

// Build gives the compiled program, to deploy at ID or TwinID.
func Build(t testing.TB) []byte {
	t.Helper()
	return Compile(t, source)
}

// Compile makes an on-chain program of one C function, entrypoint, which may use no global data.
func Compile(t testing.TB, source []byte) []byte {
	t.Helper()
	program, err := compile(t.Context(), testenv.Need(t, "clang-19", "clang"), source)
	require.NoError(t, err)
	return program
}

func compile(ctx context.Context, clang string, source []byte) ([]byte, error) {
	var object, complaints bytes.Buffer
	command := exec.CommandContext(ctx, clang, "-target", "bpfel", "-mcpu=v1", "-O2", "-mllvm", "-bpf-stack-size=4096", "-c", "-x", "c", "-o", "-", "-")
	command.Stdin, command.Stdout, command.Stderr = bytes.NewReader(source), &object, &complaints
	if err := command.Run(); err != nil {
		return nil, fmt.Errorf("compile a test program with %s, which must have the BPF target: %w\n%s", clang, err, &complaints)
	}
	file, err := elf.NewFile(bytes.NewReader(object.Bytes()))
	if err != nil {
		return nil, err
	}
	section := file.Section(".text")
	if section == nil || file.Section(".rel.text") != nil {
		return nil, errors.New("a test program must compile to code alone, with nothing to link")
	}
	text, err := section.Data()
	if err != nil {
		return nil, err
	}
	return executable(text)
}

// executable puts code behind the two headers that the runtime's strict loader asks for.
func executable(text []byte) ([]byte, error) {
	const headerSize, segmentSize, sectionSize, codeAddress, sbpfVersion = 64, 56, 64, 1 << 32, 3
	header := elf.Header64{
		Ident: [16]byte{0x7f, 'E', 'L', 'F', byte(elf.ELFCLASS64), byte(elf.ELFDATA2LSB), byte(elf.EV_CURRENT)},
		Type:  uint16(elf.ET_DYN), Machine: uint16(elf.EM_BPF), Version: uint32(elf.EV_CURRENT), Entry: codeAddress, Flags: sbpfVersion,
		Phoff: headerSize, Ehsize: headerSize, Phentsize: segmentSize, Phnum: 1, Shentsize: sectionSize,
	}
	segment := elf.Prog64{
		Type: uint32(elf.PT_LOAD), Flags: uint32(elf.PF_X), Off: headerSize + segmentSize,
		Vaddr: codeAddress, Paddr: codeAddress, Filesz: uint64(len(text)), Memsz: uint64(len(text)), Align: 8,
	}
	headers, err := binary.Append(nil, binary.LittleEndian, struct {
		Header  elf.Header64
		Segment elf.Prog64
	}{header, segment})
	return append(headers, text...), err
}
