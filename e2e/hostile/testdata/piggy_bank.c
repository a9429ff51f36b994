// The Piggy Bank of docs/programs.md, as far as its deposit goes: it has the System program move lamports
// from the saver to the bank. Accounts: saver, bank, System. Data: discriminator (8), lamports (8).

typedef unsigned char u8;
typedef unsigned long u64;

typedef struct { u8 *key; u64 *lamports; u64 size; u8 *data; u8 *owner; u64 rent_epoch; u8 signer, writable, executable; } Account;
typedef struct { u8 *key; u8 writable, signer; } Meta;
typedef struct { u8 *program; Meta *metas; u64 meta_count; u8 *data; u64 size; } Instruction;

static u64 (*const sol_invoke_signed_c)(Instruction *, Account *, u64, void *, u64) = (void *)0xa22b9c85;

u64 entrypoint(u8 *input) {
  Account accounts[3];
  if (*(u64 *)input != 3) return 1000;
  input += 8;
  for (u64 i = 0; i < 3; i++) {
    u64 size = *(u64 *)(input + 80);
    accounts[i] = (Account){input + 8, (u64 *)(input + 72), size, input + 88, input + 40, 0, input[1], input[2], input[3]};
    input += 88 + ((size + 10240 + 7) & ~7ul) + 8;
  }
  struct __attribute__((packed)) { unsigned tag; u64 lamports; } transfer = {2, *(u64 *)(input + 16)};
  Meta metas[2] = {{accounts[0].key, 1, 1}, {accounts[1].key, 1, 0}};
  Instruction call = {accounts[2].key, metas, 2, (u8 *)&transfer, sizeof transfer};
  return sol_invoke_signed_c(&call, accounts, 3, 0, 0);
}
