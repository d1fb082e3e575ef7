export type Probe = {
  readonly protocol: 'http' | 'https' | 'tcp' | 'tls';
  readonly port: number;
  /** Starts with a slash. Only http and https use it. */
  readonly path: string;
  readonly intervalSeconds: number;
  readonly timeoutSeconds: number;
  readonly fall: number;
  readonly rise: number;
};
