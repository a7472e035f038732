/* Waiting blocks, so a hang is an invalid end state and no search for cycles is needed. */
bit mutex;
byte count, done;

active [LANES] proctype lane() {
    byte n;
    d_step { mutex == 0 -> mutex = 1 };
    n = count;
    d_step { count = n + 1; n = 0 };
    d_step { mutex = 0; done++; assert(done < LANES || count == LANES) }
}
