package main

import "strings"

// jupiterV2Routes are the instructions that Jupiter's API has answered with since its package was published.
var jupiterV2Routes = additions{
	instructions: []instruction{
		{
			name: "routeV2", args: routeArgs,
			accounts: strings.Fields(`userTransferAuthority:isSigner sourceTokenAccount:isMut destinationTokenAccount:isMut
				sourceMint destinationMint sourceTokenProgram destinationTokenProgram secondDestination:isMut:isOptional eventAuthority program`),
		},
		{
			name: "sharedAccountsRouteV2", args: append([]field{{"id", "u8"}}, routeArgs...),
			accounts: strings.Fields(`programAuthority userTransferAuthority:isSigner sourceTokenAccount:isMut
				programSourceTokenAccount:isMut programDestinationTokenAccount:isMut destinationTokenAccount:isMut
				sourceMint destinationMint sourceTokenProgram destinationTokenProgram eventAuthority program`),
		},
	},
	structs: map[string][]field{"RoutePlanStepV2": {{"swap", defined("Swap")}, {"bps", "u16"}, {"inputIndex", "u8"}, {"outputIndex", "u8"}}},
}

var routeArgs = []field{
	{"inAmount", "u64"}, {"quotedOutAmount", "u64"}, {"slippageBps", "u16"}, {"platformFeeBps", "u16"}, {"positiveSlippageBps", "u16"},
	{"routePlan", map[string]any{"vec": defined("RoutePlanStepV2")}},
}

func defined(name string) any { return map[string]any{"defined": name} }
