/* Waiting blocks, and dead variables are cleared. */
byte tickets, serving, count;

active [LANES] proctype lane() {
    byte n;
    d_step { n = tickets; tickets++ };
    d_step { serving == n -> n = 0 };
    n = count;
    d_step { count = n + 1; n = 0 };
    d_step { serving++; assert(serving < LANES || count == LANES) }
}
