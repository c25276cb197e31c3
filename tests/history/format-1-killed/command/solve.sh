echo run >> "$PAID"
sleep "${PAUSE:-0}"
awk -v y="$1" -f deck.awk load.txt
