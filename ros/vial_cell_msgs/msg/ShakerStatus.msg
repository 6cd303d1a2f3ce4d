uint8 IDLE=0
uint8 SHAKING=1
uint8 LID_OPEN=2

uint8 state
string program
