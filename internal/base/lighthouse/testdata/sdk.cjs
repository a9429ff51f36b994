// Writes, with lighthouse-sdk, the calls of the bracket in bracket_test.go. Its one argument is a JSON object of addresses.
const sdk = require("lighthouse-sdk");

const { wallet, plain, wrapped, opened, handed, unopened, delegate, mint } = JSON.parse(process.argv[2]);
const { Equal } = sdk.EquatableOperator;
const { GreaterThanOrEqual, LessThanOrEqual } = sdk.IntegerOperator;
const most = 2n ** 64n - 1n;

async function main() {
  const payer = { address: wallet, signTransactions() {} };
  const [memory, memoryBump] = await sdk.findMemoryPda({ payer: wallet, memoryId: 0 });
  const ofMemory = { payer, memory, memoryId: 0, memoryBump };
  const logLevel = sdk.LogLevel.Silent;

  const note = (sourceAccount, writeOffset, writeType) => sdk.getMemoryWriteInstruction({ ...ofMemory, sourceAccount, writeOffset, writeType });
  const lamports = sdk.writeType("AccountInfoField", [sdk.AccountInfoField.Lamports]);
  const tokens = sdk.writeType("AccountData", { offset: 64, dataLength: 8 });
  const delta = (accountB, assertion) => sdk.getAssertAccountDeltaInstruction({ accountA: memory, accountB, logLevel, assertion });
  const lamportChange = (account, aOffset, value) =>
    delta(account, { __kind: "AccountInfo", aOffset, assertion: { __kind: "Lamports", value, operator: GreaterThanOrEqual } });
  const tokenChange = (account, aOffset, value) =>
    delta(account, { __kind: "Data", aOffset, bOffset: 64, assertion: { __kind: "U64", value, operator: GreaterThanOrEqual } });

  const fact = (__kind, value, operator = Equal) => ({ __kind, value, operator });
  const info = (targetAccount, ...assertions) => sdk.getAssertAccountInfoMultiInstruction({ targetAccount, logLevel, assertions });
  const token = (targetAccount, authority, ...more) =>
    sdk.getAssertTokenAccountMultiInstruction({
      targetAccount,
      logLevel,
      assertions: [fact("Owner", wallet), fact("Delegate", authority), fact("CloseAuthority", authority), ...more],
    });
  const noData = fact("DataLength", 0, sdk.IntegerOperator.Equal);

  const calls = [
    info(unopened, noData),
    note(wallet, 24, lamports),
    note(handed, 16, tokens),
    note(wrapped, 8, lamports),
    note(plain, 0, tokens),
    tokenChange(plain, 0, most),
    lamportChange(wrapped, 8, -most),
    tokenChange(handed, 16, 0n),
    lamportChange(wallet, 24, -1234567n),
    token(plain, null),
    token(wrapped, null),
    token(opened, null, fact("Amount", 77, GreaterThanOrEqual)),
    token(handed, delegate, fact("DelegatedAmount", 5, LessThanOrEqual), fact("Mint", mint)),
    info(handed, fact("KnownOwner", sdk.KnownProgram.Token2022)),
    info(unopened, noData),
    info(wallet, fact("KnownOwner", sdk.KnownProgram.System), noData),
    sdk.getMemoryCloseInstruction(ofMemory),
    // From here on an offset takes two bytes.
    note(wallet, 128, lamports),
  ];
  const written = calls.map((call) => ({
    program: call.programAddress,
    // The low bit of a role is "writable", and the next "signer".
    accounts: call.accounts.map(({ address, role }) => ({ PublicKey: address, IsWritable: (role & 1) > 0, IsSigner: (role & 2) > 0 })),
    data: Buffer.from(call.data).toString("base64"),
  }));
  console.log(JSON.stringify(written));
}

main();
