#!/bin/bash
# browser.sh ADDRESS [COUNT]
# A browser for logins: it gets an http address and follows redirects. After COUNT requests it
# prints where it would go next, as one on another machine is left showing.
address=$1 count=${2:-10}
while ((count--)) && [[ $address =~ ^http://([^:/]+):([0-9]+)(.*)$ ]]; do
  exec 3<>"/dev/tcp/${BASH_REMATCH[1]}/${BASH_REMATCH[2]}" || exit
  printf 'GET %s HTTP/1.1\r\nHost: %s:%s\r\nConnection: close\r\n\r\n' \
    "${BASH_REMATCH[3]}" "${BASH_REMATCH[1]}" "${BASH_REMATCH[2]}" >&3
  address=$(sed -n 's/^location: *\(.*\)\r$/\1/Ip' <&3)
done
echo "$address"
