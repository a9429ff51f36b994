package policy

// ExitReserve is the lamports that an agent's spending leaves in a wallet while it holds something that it bought.
// At the highest rent they cover the wallet's own minimum, the three token accounts that a sale in a pool can open,
// and about 200 base fees.
const ExitReserve = 8_000_000
