/* Waiting blocks, and the value is checked where it is read, so it is never stored. */
bit flag;
byte data;

active proctype producer() {
    data = 7;
    flag = 1;
    assert(data == 7)
}

active [LANES - 1] proctype consumer() {
    flag == 1;
    assert(data == 7)
}
