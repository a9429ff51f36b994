package policy

// ExitReserve is the lamports that an agent's spending leaves in a wallet while it holds something that it bought.
// A first sale in a pool can open five token accounts and a volume accumulator. This covers them all and the wallet's own
// minimum at 5,080 lamports a byte; at the highest rate, all but the two accounts of the venue's fee recipients.
const ExitReserve = 10_000_000
