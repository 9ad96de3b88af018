#pragma once

// Written by tools/fit_coefficients.py: change that, not this file.
// Polynomials start at their constant term.

namespace lanewise::simd {
namespace {

template <class T>
struct Coefficients;

// clang-format off
template <>
struct Coefficients<float> {
  /// ln(2) as a sum of parts of 15, 24 bits.
  static constexpr float kLn2[] = {
      0x1.62e4p-1F, 0x1.7f7d1cp-20F,
  };
  /// log10(2) as a sum of parts of 15, 24 bits.
  static constexpr float kLog10Of2[] = {
      0x1.344p-2F, 0x1.3509f6p-18F,
  };
  /// pi / 2 as a sum of parts of 24, 24, 24 bits.
  static constexpr float kHalfPi[] = {
      0x1.921fb4p+0F, 0x1.4442dp-24F, 0x1.846988p-48F,
  };
  /// pi / 4 as a sum of parts of 21, 24 bits.
  static constexpr float kQuarterPi[] = {
      0x1.921fbp-1F, 0x1.5110b4p-23F,
  };
  /// e^r = 1 + r + r^2 P(r), with P on [-0.347, 0.347]. Error 2^-26.1.
  static constexpr float kExp[] = {
      0x1.fffffep-2F, 0x1.5554b4p-3F, 0x1.5556f2p-5F,
      0x1.12256p-7F, 0x1.6b9caap-10F,
  };
  /// e^r = 1 + r P(r), with P on [-0.347, 0.347]. Error 2^-23.4.
  static constexpr float kCoarseExp[] = {
      0x1.fffff6p-1F, 0x1.fffdc2p-2F, 0x1.555a7ap-3F,
      0x1.573b96p-5F, 0x1.0fa432p-7F,
  };
  /// 2^r = 1 + r P(r), with P on [-0.5, 0.5]. Error 2^-23.4.
  static constexpr float kExp2[] = {
      0x1.62e42ap-1F, 0x1.ebf9c2p-3F, 0x1.c6b6dap-5F,
      0x1.3ce8b2p-7F, 0x1.5bd97ap-10F,
  };
  /// 2 atanh(s) = 2 s + s^3 P(s^2), with P on [0, 0.0295]. Error 2^-30.2.
  static constexpr float kLog[] = {
      0x1.55557ap-1F, 0x1.995ec6p-2F, 0x1.31e364p-2F,
  };
  /// 2 atanh(s) = 2 s + s^3 P(s^2), with P on [0, 0.111]. Error 2^-27.7.
  static constexpr float kSoftplus[] = {
      0x1.555502p-1F, 0x1.99d1cap-2F, 0x1.1ec07p-2F,
      0x1.1ec906p-2F,
  };
  /// sin(r) = r + r^3 P(r^2), with P on [0, 0.629]. Error 2^-27.8.
  static constexpr float kSin[] = {
      -0x1.555544p-3F, 0x1.1106cap-7F, -0x1.991e08p-13F,
  };
  /// cos(r) = 1 + r^2 P(r^2), with P on [0, 0.629]. Error 2^-32.7.
  static constexpr float kCos[] = {
      -0x1p-1F, 0x1.55554ap-5F, -0x1.6c0c14p-10F,
      0x1.99de6ep-16F,
  };
  /// asin(r) = r + r^3 P(r^2), with P on [0, 0.25]. Error 2^-27.6.
  static constexpr float kArcsin[] = {
      0x1.5555c8p-3F, 0x1.330204p-4F, 0x1.747bb8p-5F,
      0x1.8c3e5p-6F, 0x1.595c6p-5F,
  };
  /// atan(r) = r + r^3 P(r^2), with P on [0, 0.25]. Error 2^-27.5.
  static constexpr float kArctan[] = {
      -0x1.555512p-2F, 0x1.997b18p-3F, -0x1.224b36p-3F,
      0x1.a00f4ep-4F, -0x1.a429e2p-5F,
  };
  /// tanh(r) = r + r^3 P(r^2), with P on [0, 0.0301]. Error 2^-24.1.
  static constexpr float kTanh[] = {
      -0x1.554feap-2F, 0x1.0c7fa2p-3F,
  };
  /// r coth(r / 2) = 2 + r^2 P(r^2), with P on [0, 0.12]. Error 2^-30.8.
  static constexpr float kSigmoid[] = {
      0x1.555514p-3F, -0x1.6a8bcep-9F,
  };
  /// erf(x) = x + x P(x^2), with P on [0, 1]. Error 2^-24.6.
  static constexpr float kErf[] = {
      0x1.06eba2p-3F, -0x1.812674p-2F, 0x1.ce0936p-4F,
      -0x1.b5a302p-6F, 0x1.4245bp-8F, -0x1.273ce8p-11F,
  };
  /// erfc(1 + t) = 2^P(t), with P on [0, 3]. Error 2^-25.9.
  static constexpr float kErfcExponent[] = {
      -0x1.558eaep+1F, -0x1.e752d2p+1F, -0x1.376cbcp+0F,
      -0x1.e52f1ep-5F, 0x1.abe56ap-7F, -0x1.b6255ap-10F,
  };
  /// Phi(-a) = 2^(a P(a) - 1), with P on [0, 6]. Error 2^-22.9.
  static constexpr float kGeluExponent[] = {
      -0x1.26b0bep+0F, -0x1.d5fd4ep-2F, -0x1.b35d1ep-5F,
      0x1.033bb8p-7F, -0x1.78aeeap-11F, 0x1.cb58dp-16F,
  };
  /// e^(-a^2 / 2) / Phi(-a) = 2 + a (2.5 + P(a) / Q(a)), with P on [0, 14.2]. Error 2^-27.1.
  static constexpr float kNdtrNumerator[] = {
      -0x1.cef748p-1F, -0x1.089f9cp-1F, -0x1.1bd772p-3F,
      -0x1.01018p-6F, 0x1.c1293ap-15F,
  };
  static constexpr float kNdtrDenominator[] = {
      0x1p+0F, 0x1.bf5caep-1F, 0x1.750dcep-2F,
      0x1.49d096p-4F, 0x1.09f93ep-7F,
  };
};

template <>
struct Coefficients<double> {
  /// ln(2) as a sum of parts of 41, 53 bits.
  static constexpr double kLn2[] = {
      0x1.62e42fefa3p-1, 0x1.3de6af278ece6p-42,
  };
  /// log10(2) as a sum of parts of 41, 53 bits.
  static constexpr double kLog10Of2[] = {
      0x1.34413509f7p-2, 0x1.3fde623e2566bp-43,
  };
  /// pi / 2 as a sum of parts of 33, 33, 33, 53 bits.
  static constexpr double kHalfPi[] = {
      0x1.921fb544p+0, 0x1.0b4611a6p-34, 0x1.3198a2ep-69,
      0x1.b839a252049c1p-104,
  };
  /// pi / 4 as a sum of parts of 50, 53 bits.
  static constexpr double kQuarterPi[] = {
      0x1.921fb54442d18p-1, 0x1.1a62633145c06p-55,
  };
  /// 2 / 3 as a sum of parts of 53, 53 bits.
  static constexpr double kTwoThirds[] = {
      0x1.5555555555555p-1, 0x1.5555555555555p-55,
  };
  /// e^r = 1 + r + r^2 P(r), with P on [-0.347, 0.347]. Error 2^-55.6.
  static constexpr double kExp[] = {
      0x1.0000000000005p-1, 0x1.555555555554cp-3, 0x1.5555555552221p-5,
      0x1.111111111579p-7, 0x1.6c16c17ee34b9p-10, 0x1.a01a0184390e7p-13,
      0x1.a019a7727d5ddp-16, 0x1.71de6c0283488p-19, 0x1.28a1d77070b07p-22,
      0x1.ae917afd4b80fp-26,
  };
  /// e^r = 1 + r + r^2 P(r), with P on [-0.347, 0.347]. Error 2^-61.6.
  static constexpr double kExpForPower[] = {
      0x1p-1, 0x1.5555555555559p-3, 0x1.5555555555558p-5,
      0x1.111111110f714p-7, 0x1.6c16c16c174dap-10, 0x1.a01a01af9df4p-13,
      0x1.a01a0199b1524p-16, 0x1.71ddf92479e39p-19, 0x1.27e502cb3634ap-22,
      0x1.af5d43437c22fp-26, 0x1.1f29e77c858b1p-29,
  };
  /// 2^r = 1 + r P(r), with P on [-0.5, 0.5]. Error 2^-57.8.
  static constexpr double kExp2[] = {
      0x1.62e42fefa39efp-1, 0x1.ebfbdff82c59cp-3, 0x1.c6b08d704a0d4p-5,
      0x1.3b2ab6fba11f1p-7, 0x1.5d87fe78b3bfp-10, 0x1.4309130c022e5p-13,
      0x1.ffcbfbf89c986p-17, 0x1.62bfcddbb76a4p-20, 0x1.b5260e0fbd851p-24,
      0x1.e611a4e698ba7p-28, 0x1.e80e28f9134f6p-32,
  };
  /// 2^r = 1 + r P(r), with P on [-0.5, 0.5]. Error 2^-34.3.
  static constexpr double kExp2ForFloat[] = {
      0x1.62e42ff0e1951p-1, 0x1.ebfbe07787a5p-3, 0x1.c6b08ac0663b5p-5,
      0x1.3b29f39cf2446p-7, 0x1.5d8a8603ec0fdp-10, 0x1.445c8440bbd08p-13,
      0x1.fde5f863cd786p-17,
  };
  /// 2 atanh(s) = 2 s + s^3 P(s^2), with P on [0, 0.0295]. Error 2^-59.5.
  static constexpr double kLog[] = {
      0x1.5555555555593p-1, 0x1.999999997f9d5p-2, 0x1.249249422e168p-2,
      0x1.c71c51d340f71p-3, 0x1.74664ae753998p-3, 0x1.39a06f2c06cfbp-3,
      0x1.2f1344bd4a40bp-3,
  };
  /// 2 atanh(s) = 2 s + s^3 P(s^2), with P on [0, 0.0295]. Error 2^-37.6.
  static constexpr double kLogForFloat[] = {
      0x1.555554fd2ba8ap-1, 0x1.999a7b7bb2891p-2, 0x1.24389312dd4f8p-2,
      0x1.e301b33d73a17p-3,
  };
  /// 2 atanh(s) = 2 s + 2 s^3 / 3 + s^5 P(s^2), with P on [0, 0.0295]. Error 2^-66.3.
  static constexpr double kLogTail[] = {
      0x1.9999999999b34p-2, 0x1.249249245752p-2, 0x1.c71c722e2de78p-3,
      0x1.745ce99a487c4p-3, 0x1.3b1ef9fe500bcp-3, 0x1.0f7e93986bc84p-3,
      0x1.0e4fa5e936e06p-3,
  };
  /// 2 atanh(s) = 2 s + s^3 P(s^2), with P on [0, 0.111]. Error 2^-59.4.
  static constexpr double kSoftplus[] = {
      0x1.5555555555535p-1, 0x1.99999999a0728p-2, 0x1.249249208e687p-2,
      0x1.c71c741b273c2p-3, 0x1.745cb436353fap-3, 0x1.3b1dd65b5f285p-3,
      0x1.10680e77c51c6p-3, 0x1.efd368ceb3a2cp-4, 0x1.55c7c08126f53p-4,
      0x1.5c62c2ee2b064p-3,
  };
  /// sin(r) = r + r^3 P(r^2), with P on [0, 0.629]. Error 2^-57.7.
  static constexpr double kSin[] = {
      -0x1.5555555555547p-3, 0x1.111111110f573p-7, -0x1.a01a019bada48p-13,
      0x1.71de351f1df4ap-19, -0x1.ae5e1fabf6e8ap-26, 0x1.5d7e42e9af8e1p-33,
  };
  /// cos(r) = 1 + r^2 P(r^2), with P on [0, 0.629]. Error 2^-63.7.
  static constexpr double kCos[] = {
      -0x1p-1, 0x1.5555555555549p-5, -0x1.6c16c16c14bd3p-10,
      0x1.a01a019c25934p-16, -0x1.27e4f7a586966p-22, 0x1.1ee9a821626b7p-29,
      -0x1.8f8bb94fa3b74p-37,
  };
  /// asin(r) = r + r^3 P(r^2), with P on [0, 0.25]. Error 2^-55.9.
  static constexpr double kArcsin[] = {
      0x1.555555555539p-3, 0x1.333333336e81dp-4, 0x1.6db6db4279badp-5,
      0x1.f1c72c3925625p-6, 0x1.6e89f43cbbe3cp-6, 0x1.1c6be1d1993c2p-6,
      0x1.c6fdbed582c94p-7, 0x1.8ec30c9950d21p-7, 0x1.abcee5c5d24e5p-8,
      0x1.3ff4f04099f1fp-6, -0x1.09d388d719f2fp-6, 0x1.056d896bf78afp-5,
  };
  /// atan(r) = r + r^3 P(r^2), with P on [0, 0.25]. Error 2^-57.8.
  static constexpr double kArctan[] = {
      -0x1.5555555555516p-2, 0x1.9999999991142p-3, -0x1.249249215de3ap-3,
      0x1.c71c7090e8de8p-4, -0x1.745cf4cb369bdp-4, 0x1.3b113dc10a34cp-4,
      -0x1.10f31f1a1b5d8p-4, 0x1.dfe9778e24db1p-5, -0x1.a39863cdde699p-5,
      0x1.56f5bcdf3ab96p-5, -0x1.c17faba658c37p-6, 0x1.4b83ccd158ad3p-7,
  };
  /// tanh(r) = r + r^3 P(r^2), with P on [0, 0.0301]. Error 2^-57.7.
  static constexpr double kTanh[] = {
      -0x1.55555555554bbp-2, 0x1.11111110e0509p-3, -0x1.ba1ba115f462p-5,
      0x1.664ec958f55a2p-6, -0x1.223c51ea7e804p-7, 0x1.c37d1cea1b142p-9,
  };
  /// r coth(r / 2) = 2 + r^2 P(r^2), with P on [0, 0.12]. Error 2^-62.3.
  static constexpr double kSigmoid[] = {
      0x1.555555555552dp-3, -0x1.6c16c16bd9c97p-9, 0x1.1566aabfb550fp-14,
      -0x1.bbd3a861d7c06p-20, 0x1.6347d8c0e710dp-25,
  };
  /// erf(x) = x + x P(x^2), with P on [0, 1]. Error 2^-56.0.
  static constexpr double kErf[] = {
      0x1.06eba8214db68p-3, -0x1.812746b03799dp-2, 0x1.ce2f21a03f88fp-4,
      -0x1.b82ce311a800cp-6, 0x1.565bccee8aac3p-8, -0x1.c02daea623a62p-11,
      0x1.f9a294a421bf7p-14, -0x1.f4c8079298b1ap-17, 0x1.b969847f4712cp-20,
      -0x1.5b7f5faa582e3p-23, 0x1.d376593a128cbp-27, -0x1.a0e2e505e72b4p-31,
  };
  /// erfc(a) = e^(-a^2) P(a) / Q(a), with P on [1, 6]. Error 2^-59.5.
  static constexpr double kErfcNumerator[] = {
      0x1.fffffc342c054p-1, 0x1.63ffb63f198bdp+0, 0x1.e62e901a8c8adp-1,
      0x1.7e9913518d6fep-2, 0x1.5988aa9382daep-4, 0x1.24ad4fed6a083p-7,
  };
  static constexpr double kErfcDenominator[] = {
      0x1p+0, 0x1.426e8ba253825p+1, 0x1.655f2025b46f5p+1,
      0x1.c1dbe4adbc68p+0, 0x1.5726dfdd8ab6p-1, 0x1.3236a1fdba369p-3,
      0x1.036157ad02d9bp-6,
  };
  /// Phi(-a) = e^(-a^2 / 2) P(a) / Q(a), with P on [0, 9]. Error 2^-53.1.
  static constexpr double kGeluNumerator[] = {
      0x1.0000000000001p-1, 0x1.04c66f5072897p-1, 0x1.0b0d3ca284b8p-2,
      0x1.46fc91c4bd91fp-4, 0x1.f1e4d27ee9483p-7, 0x1.bc229c9477bb2p-10,
      0x1.6c2428202cdb5p-14,
  };
  static constexpr double kGeluDenominator[] = {
      0x1p+0, 0x1.d10898ef1448ep+0, 0x1.7891a801bbf4p+0,
      0x1.61cd70901c5eep-1, 0x1.a2955780f86fdp-3, 0x1.39c58d7702609p-5,
      0x1.1653ead135cadp-8, 0x1.c860c876f1ddbp-13,
  };
  /// e^(-a^2 / 2) / Phi(-a) = 2 + a (2.5 + P(a) / Q(a)), with P on [0, 38.5]. Error 2^-54.1.
  static constexpr double kNdtrNumerator[] = {
      -0x1.cef75985793d7p-1, -0x1.20937084660e4p+0, -0x1.654a7d20a9a51p-1,
      -0x1.1760840cafc2ap-2, -0x1.2a7a2ae4ca651p-4, -0x1.bc1a481effd16p-7,
      -0x1.c1298862c2ac3p-10, -0x1.1ad572b8fedaep-13, -0x1.50a6fcea377cdp-18,
      0x1.399844b805187p-26,
  };
  static constexpr double kNdtrDenominator[] = {
      0x1p+0, 0x1.8c7f5a7290daep+0, 0x1.2fce024ce3dbep+0,
      0x1.27c7310d22507p-1, 0x1.8f46b1ee96d34p-3, 0x1.81ec1c1cfc3efp-5,
      0x1.0b0ca2a2ede42p-7, 0x1.000386ce04f71p-10, 0x1.36e2c8f0fefaep-14,
      0x1.719f5b6134a0bp-19,
  };
};

// clang-format on

}  // namespace
}  // namespace lanewise::simd
