package main

// source is an IDL in a package that the program's makers publish.
type source struct {
	// folder is the program's folder among the built-ins.
	folder, title, address string
	pkg                    pkg
	path                   string
}

// pkg is a pinned package, from npm unless it is a crate.
type pkg struct {
	name, version, makers string
	crate                 bool
}

var (
	pumpClient = pkg{name: "pump-rust-client", version: "0.5.0", makers: "Pump.fun", crate: true}
	klendSDK   = pkg{name: "@kamino-finance/klend-sdk", version: "8.0.2", makers: "Kamino Finance"}
	farmsSDK   = pkg{name: "@kamino-finance/farms-sdk", version: "3.2.26", makers: "Kamino Finance"}
)

var sources = []source{
	{"pump", "Pump.fun", "6EF8rrecthR5Dkzon8Nwu78hRvfCKubJ14M5uBEwF6P", pumpClient, "idls/pump.json"},
	{"pumpfees", "Pump.fun fees", "pfeeUxB6jkeY1Hxd7CsFCAjcbHA9rWtchMGdZ6VojVZ", pumpClient, "idls/pump_fees.json"},
	{"pumpswap", "PumpSwap", "pAMMBay6oceH9fJKBRHGP5D4bD4sWpmSwMn52FMfXEA", pumpClient, "idls/pump_amm.json"},
	{"kamino", "Kamino Lending", "KLend2g3cP87fffoy8q1mQqGKjrxjC8boSyAYavgmjD", klendSDK, "src/idl/klend.json"},
	{"kaminofarms", "Kamino Farms", "FarmsPZpWu9i7Kky8tPN37rs2TpmMrAZrC7S7vJa91Hr", farmsSDK, ""},
}

// permissive lists the licences under which an IDL may be built in.
var permissive = []string{"MIT", "ISC", "Apache-2.0", "BSD-2-Clause", "BSD-3-Clause"}
