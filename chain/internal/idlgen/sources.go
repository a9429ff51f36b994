package main

// source is an IDL in a package that the program's makers publish.
type source struct {
	// venue and folder place the program among the built-ins. Without them, the program is only decoded.
	venue, folder, title, address string
	pkg                           pkg
	// path is a JSON file or, with variable, a script that declares the IDL as an object literal.
	path, variable string
	// additions are what the makers have documented since they published the package.
	additions additions
}

// pkg is a pinned package, from npm unless it is a crate.
type pkg struct {
	name, version, makers string
	crate                 bool
}

var (
	pumpClient = pkg{name: "pump-rust-client", version: "0.5.0", makers: "Pump.fun", crate: true}
	klendSDK   = pkg{name: "@kamino-finance/klend-sdk", version: "8.0.2", makers: "Kamino Finance"}
)

var sources = []source{
	{venue: "pump", folder: "pump", title: "Pump.fun", address: "6EF8rrecthR5Dkzon8Nwu78hRvfCKubJ14M5uBEwF6P", pkg: pumpClient, path: "idls/pump.json", additions: pumpBlock0Tax},
	{venue: "pump", folder: "pumpfees", title: "Pump.fun fees", address: "pfeeUxB6jkeY1Hxd7CsFCAjcbHA9rWtchMGdZ6VojVZ", pkg: pumpClient, path: "idls/pump_fees.json"},
	{venue: "pump", folder: "pumpswap", title: "PumpSwap", address: "pAMMBay6oceH9fJKBRHGP5D4bD4sWpmSwMn52FMfXEA", pkg: pumpClient, path: "idls/pump_amm.json"},
	{venue: "kamino", folder: "kamino", title: "Kamino Lending", address: "KLend2g3cP87fffoy8q1mQqGKjrxjC8boSyAYavgmjD", pkg: klendSDK, path: "src/idl/klend.json"},
	{
		venue: "jupiter", folder: "jupiter", title: "Jupiter", address: "JUP6LkbZbjS1jKKwapdHNy74zcZ3tLUZoi5QNyVTaV4",
		pkg:  pkg{name: "@jup-ag/instruction-parser", version: "6.0.28", makers: "Jupiter"},
		path: "dist/index.js", variable: "IDL", additions: jupiterV2Routes,
	},
	{
		title: "Meteora DLMM", address: "LBUZKhRxPF3XUpBCjp4YzTKgLccjZhTSDM9YuVaPwxo",
		pkg:  pkg{name: "@meteora-ag/dlmm", version: "1.9.14", makers: "Meteora"},
		path: "dist/index.js", variable: "idl_default",
	},
	{
		title: "Orca Whirlpools", address: "whirLbMiicVdio4qvUfM5KAg6Ct8VwpYzGff3uctyCc",
		// Later versions are under a licence of Orca's own, which is not permissive.
		pkg:  pkg{name: "@orca-so/whirlpools-sdk", version: "0.13.15", makers: "Orca"},
		path: "dist/artifacts/whirlpool.json",
	},
}

// permissive lists the licences under which an IDL may be built in.
var permissive = []string{"MIT", "ISC", "Apache-2.0", "BSD-2-Clause", "BSD-3-Clause"}
