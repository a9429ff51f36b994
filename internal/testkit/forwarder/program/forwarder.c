// An on-chain program for tests that does whatever its script says. forwarder.go writes the scripts.
//
// Data: discriminator (8), max_lamports (8), max_tokens (8), seed (8), bump (1), script length (4), script.
// It ignores the discriminator and both maximums, so it can break any promise that its policy makes.

typedef unsigned char u8;
typedef unsigned long u64;

enum { MAX_ACCOUNTS = 24, SEED_AT = 24, BUMP_AT = 32, SCRIPT_AT = 37, GROWTH_ROOM = 10240, NOT_A_REPEAT = 0xff };
enum { OP_MOVE = 0xfd, OP_STOP_IF_EMPTY = 0xfe };

typedef struct { u8 *key; u64 *lamports; u64 size; u8 *data; u8 *owner; u64 rent_epoch; u8 signer, writable, executable; } Account;
typedef struct { u8 *key; u8 writable, signer; } Meta;
typedef struct { u8 *program; Meta *metas; u64 meta_count; u8 *data; u64 size; } Instruction;
typedef struct { void *start; u64 length; } Slice;

// A syscall is a call to the murmur3 hash of its name.
static u64 (*const sol_invoke_signed_c)(Instruction *, Account *, u64, Slice *, u64) = (void *)0xa22b9c85;

u64 entrypoint(u8 *input) {
  Account accounts[MAX_ACCOUNTS];
  Meta metas[MAX_ACCOUNTS];
  u64 count = *(u64 *)input;
  if (count > MAX_ACCOUNTS) return 1000;
  input += 8;
  for (u64 i = 0; i < count; i++) {
    if (input[0] != NOT_A_REPEAT) {
      accounts[i] = accounts[input[0]];
      input += 8;
      continue;
    }
    u64 size = *(u64 *)(input + 80);
    accounts[i] = (Account){input + 8, (u64 *)(input + 72), size, input + 88, input + 40, 0, input[1], input[2], input[3]};
    input += 88 + ((size + GROWTH_ROOM + 7) & ~7ul) + 8;
  }

  u8 *data = input + 8, *end = data + *(u64 *)input;
  Slice seeds[2] = {{data + SEED_AT, 8}, {data + BUMP_AT, 1}}, signer = {seeds, 2};
  for (u8 *at = data + SCRIPT_AT; at < end;) {
    if (at[0] == OP_STOP_IF_EMPTY) {  // account
      if (*accounts[at[1]].lamports == 0) return 0;
      at += 2;
    } else if (at[0] == OP_MOVE) {  // from, to, lamports (8)
      u64 lamports = *(u64 *)(at + 3);
      *accounts[at[1]].lamports -= lamports;
      *accounts[at[2]].lamports += lamports;
      at += 11;
    } else {  // program, account count, data length (2), then (account, flags) for each, then the data
      Instruction call = {accounts[at[0]].key, metas, at[1], at + 4 + 2 * at[1], at[2] | at[3] << 8};
      for (u64 i = 0; i < call.meta_count; i++) {
        metas[i] = (Meta){accounts[at[4 + 2 * i]].key, at[5 + 2 * i] & 1, at[5 + 2 * i] >> 1};
      }
      u64 failure = sol_invoke_signed_c(&call, accounts, count, &signer, 1);
      if (failure) return failure;
      at = call.data + call.size;
    }
  }
  return 0;
}
