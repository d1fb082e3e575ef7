/** The ways of serving UDP that this platform must have. */
export const TRANSPORTS = process.platform === 'linux' ? (['batched', 'dgram'] as const) : (['dgram'] as const);
export type UdpTransport = (typeof TRANSPORTS)[number];
