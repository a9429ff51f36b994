// A transfer hook for tests. It calls the program at account 6 with the data of account 5, and hands on the accounts
// after those with every right that it was given. While account 5 is empty it does nothing.

typedef unsigned char u8;
typedef unsigned long u64;

enum { SCRIPT = 5, PROGRAM = 6, FIRST_PASSED = 7, MAX_ACCOUNTS = 28, GROWTH_ROOM = 10240, NOT_A_REPEAT = 0xff };

typedef struct { u8 *key; u64 *lamports; u64 size; u8 *data; u8 *owner; u64 rent_epoch; u8 signer, writable, executable; } Account;
typedef struct { u8 *key; u8 writable, signer; } Meta;
typedef struct { u8 *program; Meta *metas; u64 meta_count; u8 *data; u64 size; } Instruction;

// A syscall is a call to the murmur3 hash of its name.
static u64 (*const sol_invoke_signed_c)(Instruction *, Account *, u64, void *, u64) = (void *)0xa22b9c85;

u64 entrypoint(u8 *input) {
  Account accounts[MAX_ACCOUNTS];
  Meta metas[MAX_ACCOUNTS];
  u64 count = *(u64 *)input;
  if (count < FIRST_PASSED || count > MAX_ACCOUNTS) return 1000;
  input += 8;
  for (u64 i = 0; i < count; i++) {
    if (input[0] == NOT_A_REPEAT) {
      u64 size = *(u64 *)(input + 80);
      accounts[i] = (Account){input + 8, (u64 *)(input + 72), size, input + 88, input + 40, 0, input[1], input[2], input[3]};
      input += 88 + ((size + GROWTH_ROOM + 7) & ~7ul);
    } else {
      accounts[i] = accounts[input[0]];
    }
    input += 8;
    metas[i] = (Meta){accounts[i].key, accounts[i].writable, accounts[i].signer};
  }
  if (accounts[SCRIPT].size == 0) return 0;
  Instruction call = {accounts[PROGRAM].key, metas + FIRST_PASSED, count - FIRST_PASSED, accounts[SCRIPT].data, accounts[SCRIPT].size};
  return sol_invoke_signed_c(&call, accounts, count, 0, 0);
}
