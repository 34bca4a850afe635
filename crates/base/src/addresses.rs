//! Telling the internet's addresses from those of this computer and of its local networks.

use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, UdpSocket};

/// IANA's special-purpose ranges, each as its first address and its number of fixed bits, and Azure's host address.
const PRIVATE_IPV4: [([u8; 4], u32); 14] = [
    ([0, 0, 0, 0], 8),
    ([10, 0, 0, 0], 8),
    ([100, 64, 0, 0], 10),
    ([127, 0, 0, 0], 8),
    ([168, 63, 129, 16], 32),
    ([169, 254, 0, 0], 16),
    ([172, 16, 0, 0], 12),
    ([192, 0, 0, 0], 24),
    ([192, 0, 2, 0], 24),
    ([192, 168, 0, 0], 16),
    ([198, 18, 0, 0], 15),
    ([198, 51, 100, 0], 24),
    ([203, 0, 113, 0], 24),
    ([224, 0, 0, 0], 3),
];

/// Whether an address lies in a range that the internet routes. It may still be this computer's.
pub fn is_public(address: IpAddr) -> bool {
    match address.to_canonical() {
        IpAddr::V4(address) => !PRIVATE_IPV4
            .iter()
            .any(|(first, fixed_bits)| (address.to_bits() ^ u32::from_be_bytes(*first)).leading_zeros() >= *fixed_bits),
        IpAddr::V6(address) => match address.segments() {
            // NAT64 leads to the IPv4 address at the end.
            [0x64, 0xff9b, 0, 0, 0, 0, ..] => is_public(Ipv4Addr::from_bits(address.to_bits() as u32).into()),
            // Teredo and 6to4 can wrap any IPv4 address, and the third is for documentation.
            [0x2001, 0, ..] | [0x2002, ..] | [0x2001, 0xdb8, ..] => false,
            [first, ..] => (0x2000..0x4000).contains(&first),
        },
    }
}

/// Whether a connection to this address would stay on this computer.
pub fn is_own(address: IpAddr) -> bool {
    const ANY_PORT: u16 = 9;
    let address = address.to_canonical();
    if address.is_loopback() || address.is_unspecified() {
        return true;
    }
    // Connecting a datagram socket sends nothing. It only has the system choose the address that it would send from.
    let unspecified =
        if address.is_ipv4() { IpAddr::from(Ipv4Addr::UNSPECIFIED) } else { Ipv6Addr::UNSPECIFIED.into() };
    let Ok(socket) = UdpSocket::bind((unspecified, 0)) else { return false };
    socket.connect((address, ANY_PORT)).is_ok() && socket.local_addr().is_ok_and(|source| source.ip() == address)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_private_address_is_known_in_each_of_its_forms() {
        let public = "8.8.8.8 172.32.0.1 100.128.0.1 223.255.255.255 2606:4700::1 ::ffff:8.8.8.8 64:ff9b::808:808";
        let private = "0.0.0.0 127.8.0.1 10.1.2.3 172.31.255.255 192.168.0.1 169.254.0.1 100.127.0.1 255.255.255.255 \
                       :: ::1 fe80::1 fd00::1 ff02::1 ::ffff:10.0.0.1 ::10.0.0.1 64:ff9b::a00:1 2002:a00:1:: 2001::1";
        for (addresses, expected) in [(public, true), (private, false)] {
            for address in addresses.split_whitespace() {
                assert_eq!(is_public(address.parse().unwrap()), expected, "{address}");
            }
        }
    }
}
